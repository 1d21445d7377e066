package script

import (
	"strings"

	"github.com/quern-dev/quern/compiler/plan"
	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/runner/execute"
)

// output is a script's text. A script has one connection, where a run may have two. So a transaction's text is held back
// until it ends, and what the second connection sends meanwhile comes before it.
type output struct {
	done, transaction strings.Builder
	inTransaction     bool
	// movedAhead is true once something has been written ahead of the open transaction.
	movedAhead bool
}

func (o *output) write(text string) {
	if o.inTransaction {
		o.transaction.WriteString(text)
	} else {
		o.done.WriteString(text)
	}
}

// writeOutside writes text that must not be inside a transaction.
func (o *output) writeOutside(text string) {
	if o.inTransaction && !o.movedAhead {
		o.movedAhead = true
		o.done.WriteString(comment("These statements commit at once, so a run sends them on a second connection while the transaction below is open.") + "\n")
	}
	o.done.WriteString(text)
}

func (o *output) begin() { o.inTransaction, o.movedAhead = true, false }

func (o *output) end() {
	o.done.WriteString(o.transaction.String())
	o.transaction.Reset()
	o.inTransaction = false
}

func (o *output) text() string { return strings.TrimSpace(o.done.String()) + "\n" }

func comment(text string) string { return execute.Comment(text) + "\n" }

// spell writes a statement under a comment that gives its purpose and any condition.
func spell(dialect *dialects.Dialect, statement plan.Statement) string {
	title := statement.Purpose
	if statement.OnlyIf != nil {
		title += ", if " + statement.OnlyIf.Meaning
	}
	if statement.Kind == plan.Forbid {
		title += "; any row fails the run"
	}
	if title != "" {
		title = comment(title)
	}
	switch {
	case statement.Feed != nil:
		return title + execute.Text(dialect, statement) + "\n\n"
	case statement.Connection != "":
		return title + comment("on "+statement.Connection+":\n"+statement.SQL) + "\n"
	}
	return title + strings.TrimSuffix(statement.SQL, ";") + dialect.BatchEnd + "\n"
}

// commented writes statements that a script shows but must not send.
func commented(title string, statements []string) string {
	return comment(strings.Join(append([]string{title}, statements...), "\n")) + "\n"
}
