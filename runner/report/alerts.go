package report

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/quern-dev/quern/catalog"
	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/alert"
	"github.com/quern-dev/quern/runner/execute"
	"github.com/quern-dev/quern/runner/fault"
	"github.com/quern-dev/quern/runner/selection"
)

// Escalation is the rows that a dataset has to send: the first of Total.
type Escalation struct {
	Dataset *spec.Dataset
	Rows    types.Result
	Total   int64
}

// Escalate keeps the rows of committed datasets, which Finish sends.
func (r *Run) Escalate(escalations ...Escalation) {
	r.escalations = append(r.escalations, escalations...)
}

// delivery is recipients with their variables filled in.
type delivery struct {
	mailer  alert.Mailer
	email   []string
	webhook string
}

func resolveRecipients(project *spec.Project, recipients spec.Recipients) (d delivery, mistakes diag.List) {
	resolve := func(setting spec.Setting) string {
		value, err := project.Resolve(setting)
		if mistake := new(diag.Mistake); errors.As(err, &mistake) {
			mistakes = append(mistakes, mistake)
		}
		return value
	}
	d.webhook = resolve(recipients.Webhook)
	for _, setting := range recipients.Email {
		address := resolve(setting)
		if err := alert.CheckAddress(address); err != nil && len(mistakes) == 0 {
			mistakes.Add(setting.Pos, "%v", err)
		}
		d.email = append(d.email, address)
	}
	if d.email == nil {
		return d, mistakes
	}
	d.mailer = alert.Mailer{URL: resolve(project.Mail.URL), From: resolve(project.Mail.From)}
	if err := d.mailer.Check(); err != nil && len(mistakes) == 0 {
		mistakes.Add(recipients.Email[0].Pos, "mail cannot be sent: %v", err).
			WithHint("set mail: {url: smtp://…, from: …} in quern.yaml, or alerts: false in this environment")
	}
	return d, mistakes
}

// CheckAlerts finds, before a run, what would keep its alerts from being sent.
func CheckAlerts(project *spec.Project, chosen *selection.Selection) (mistakes diag.List) {
	check := func(recipients spec.Recipients) {
		_, found := resolveRecipients(project, recipients)
		if project.Alerts {
			mistakes = append(mistakes, found...)
		}
	}
	for _, space := range chosen.Spaces {
		if space.OnFailure != nil {
			check(*space.OnFailure)
		}
		for _, dataset := range chosen.Datasets[space] {
			if dataset.Escalation != nil {
				check(dataset.Escalation.Recipients)
			}
		}
	}
	return mistakes
}

// sendAlerts sends the rows of committed datasets, and word of warnings and of a failure. One that cannot be delivered undoes nothing.
func (r *Run) sendAlerts(ctx context.Context) {
	if !r.options.Project.Alerts || r.options.DryRun {
		return
	}
	for _, pending := range r.escalations {
		dataset := pending.Dataset
		text := fmt.Sprintf("%d of the rows of %s meet the condition: %s", pending.Total, dataset.ID(), dataset.Escalation.When.Value)
		r.deliver(ctx, dataset, dataset.Escalation.Recipients, alert.Message{
			Dataset: dataset.Name.Value, Subject: fmt.Sprintf("Quern: %d in %s to look at", pending.Total, dataset.ID()), Text: text,
			Columns: pending.Rows.Columns, Rows: pending.Rows.Rows, Total: pending.Total,
		})
	}
	if r.space.OnFailure != nil {
		r.sendWarnings(ctx, *r.space.OnFailure)
	}
	if r.Record.Status == catalog.Failed && r.space.OnFailure != nil {
		r.deliver(ctx, nil, *r.space.OnFailure, alert.Message{Subject: "Quern: " + r.space.Name + " failed", Text: r.Record.Error})
	}
}

// sendWarnings sends one message for all the checks that have warned of rows which were committed.
func (r *Run) sendWarnings(ctx context.Context, to spec.Recipients) {
	var lines []string
	for _, dataset := range r.datasets {
		if outcome := r.outcomes[dataset]; selection.Completed(outcome.Status) {
			for _, warning := range outcome.Warnings {
				lines = append(lines, dataset.ID()+": "+warning)
			}
		}
	}
	if lines != nil {
		r.deliver(ctx, nil, to, alert.Message{Subject: "Quern: " + r.space.Name + " has warnings", Text: strings.Join(lines, "\n")})
	}
}

func (r *Run) deliver(ctx context.Context, dataset *spec.Dataset, recipients spec.Recipients, message alert.Message) {
	message.Space, message.RunID = r.space.Name, r.Record.ID
	to, mistakes := resolveRecipients(r.options.Project, recipients)
	err := mistakes.Err()
	if err == nil && to.email != nil {
		err = fault.Wrap("mail", alert.Mail(ctx, to.mailer, to.email, message))
	}
	if len(mistakes) == 0 && to.webhook != "" {
		err = errors.Join(err, fault.Wrap("webhook", alert.Webhook(ctx, to.webhook, message)))
	}
	finish := r.log(message.Dataset, "send the alert", execute.Comment(message.Subject)+"\n")
	finish(message.Total, err)
	if err == nil {
		return
	}
	problem := r.options.Redactor.Text(fmt.Sprintf("the alert was not delivered: %v", err))
	r.Warn("%s", problem)
	if dataset != nil {
		r.outcomes[dataset].Notes = append(r.outcomes[dataset].Notes, problem)
		r.Save(dataset)
	}
}
