package steps

import (
	"slices"
	"strconv"

	"github.com/quern-dev/quern/compiler/expr"
	"github.com/quern-dev/quern/compiler/rel"
	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/dialects/tree"
	"github.com/quern-dev/quern/dialects/types"
)

// Site is one expression that can give a record error.
type Site struct {
	// Step names the step, and the column if there is one.
	Step string
	Mode spec.ErrorMode

	rows   *rel.Frame
	faults []expr.Fault
}

// Failed returns the rows that fail at the site, as they entered its step, with the reason and the value at fault.
func (s Site) Failed() (rows *rel.Frame, reason, value *tree.Expr) {
	rows = s.rows.Fork()
	rows.Label("failed")
	rows.FilterChecked(expr.AnyFault(s.faults), false)
	reason, value = expr.FirstFault(s.faults)
	return rows, rows.Ref(rows.DefineChecked("reason", reason, false)), rows.Ref(rows.DefineChecked("value", value, false))
}

// Filter keeps rows outside any step.
func (p *Pipeline) Filter(frame *rel.Frame, title string, condition *tree.Expr) {
	p.outside(frame, title).filter(condition)
}

func (p *Pipeline) outside(frame *rel.Frame, title string) *step {
	return &step{Pipeline: p, frame: frame, entry: frame.Columns, title: title, onError: spec.OnError{Mode: spec.Fail}}
}

// compute adds a field for e, dealing with its faults as the step says. Previous is what ignore keeps, or nil.
func (s *step) compute(name string, e, previous *tree.Expr) tree.FieldID {
	faults := expr.Faults(e)
	if len(faults) == 0 {
		id := s.define(name, e)
		if number, err := strconv.ParseFloat(e.Text, 64); e.IsConstant() && (err != nil || number <= 0) {
			s.suspects = append(s.suspects, id)
		}
		return id
	}
	s.hideLiterals(e)
	if placed := s.inBranch(s.hoistWindows(name, e)); placed != e {
		e, faults = placed, expr.Faults(placed)
	}
	if len(faults) == 0 {
		return s.define(name, e)
	}
	// An engine may work out the parts that hold no window first, on every row, whatever CASE is around them.
	if s.readsWindow(e) && slices.ContainsFunc(faults, func(fault expr.Fault) bool { return !s.readsWindow(fault.Value) }) {
		s.frame.Seal()
	}
	s.record(name, faults, s.onError.Mode)
	var fallback *tree.Expr
	switch s.onError.Mode {
	case spec.Reject:
		s.frame.FilterChecked(expr.NoFault(faults), false)
		return s.frame.DefineChecked(name, expr.Unchecked(e), true)
	case spec.Ignore:
		fallback = kept(previous, e)
	case spec.Replace:
		fallback = s.replacement(previous, e.Type)
	default:
		return s.define(name, e)
	}
	t := types.Widest(e.Type, fallback.Type)
	id := s.frame.DefineChecked(name, tree.When(t, expr.AnyFault(faults), expr.Widen(fallback, t), expr.Widen(expr.Unchecked(e), t)), false)
	s.errorsReveal(id)
	return id
}

// errorsReveal gives the row's errors the clearances of a field, since they quote the values that were meant for it.
func (s *step) errorsReveal(id tree.FieldID) {
	if s.frame.Errors != 0 {
		s.frame.Reveals(s.frame.Errors, id)
	}
}

// define adds a field, noting whether a window goes into it.
func (s *step) define(name string, e *tree.Expr) tree.FieldID {
	id := s.frame.Define(name, e)
	if s.readsWindow(e) {
		s.windowed = append(s.windowed, id)
	}
	return id
}

func (s *step) readsWindow(e *tree.Expr) bool {
	return e.Contains(func(node *tree.Expr) bool {
		return node.IsWindow() || node.Op == tree.Field && slices.Contains(s.windowed, node.Field)
	})
}

// hideLiterals keeps an engine from seeing that a value which can fail is a literal. It would fail while it plans,
// whether or not any row gets that far.
func (s *step) hideLiterals(e *tree.Expr) {
	suspect := func(node *tree.Expr) bool { return node.Op == tree.Field && slices.Contains(s.suspects, node.Field) }
	if expr.CanFail(e) && slices.ContainsFunc(expr.Faults(e), func(fault expr.Fault) bool { return fault.Value.Contains(suspect) }) {
		s.frame.Fence()
	}
}

// inBranch keeps an expression from being evaluated on the rows of another branch.
func (s *step) inBranch(e *tree.Expr) *tree.Expr {
	if s.when == nil {
		return e
	}
	return tree.When(e.Type, s.when, e)
}

// hoistWindows computes windows, and what they read, on their own: their arguments are evaluated on every row.
func (s *step) hoistWindows(name string, e *tree.Expr) *tree.Expr {
	if !e.Contains((*tree.Expr).IsWindow) {
		return e
	} else if !e.IsWindow() {
		return e.Map(func(child *tree.Expr) *tree.Expr { return s.hoistWindows(name, child) })
	}
	return s.frame.Ref(s.define(name, s.hoistFaults(name, e)))
}

// hoistFaults computes those of a call's arguments that can fail as fields of their own.
func (s *step) hoistFaults(name string, call *tree.Expr) *tree.Expr {
	return call.Map(func(argument *tree.Expr) *tree.Expr {
		if len(expr.Faults(argument)) == 0 {
			return argument
		}
		return s.frame.Ref(s.compute(name, argument, nil))
	})
}

// kept returns a column's old value as the type of its new one, or NULL where it does not fit.
func kept(previous, e *tree.Expr) *tree.Expr {
	t := e.Type
	if previous == nil {
		return tree.Null(t)
	}
	if t.Kind == previous.Type.Kind && t.Holds(previous.Type) {
		return previous
	}
	if cast, err := expr.Convert(previous, t); err == nil && tree.Same(cast, e) {
		return tree.Null(t) // that very cast has just failed
	}
	converted, err := expr.TryConvert(previous, t)
	if err != nil {
		return tree.Null(t)
	}
	return converted
}

func (s *step) replacement(previous *tree.Expr, t types.Type) *tree.Expr {
	source := s.onError.Replacement
	value := s.Value(source, s.rowContext(previous))
	if _, mixes := types.Common(value.Type, t); !mixes {
		converted, err := expr.Convert(value, t)
		if err != nil {
			s.Mistakes.Add(source.Pos, "the replacement does not fit: %v", err)
			return tree.Null(t)
		}
		value = converted
	}
	return expr.Strict(value)
}

// record notes a site, and adds its errors to the rows that stay.
func (s *step) record(column string, faults []expr.Fault, mode spec.ErrorMode) {
	site := Site{Step: s.title, Mode: mode, rows: s.frame.Fork(), faults: faults}
	if column != "" {
		site.Step += ", column " + column
	}
	// A step that groups has no rows left that entered it; a rejected group has what it was grouped by.
	site.rows.Columns = slices.DeleteFunc(slices.Clone(s.entry), func(c rel.Column) bool { return !s.frame.Has(c.ID) })
	s.Sites = append(s.Sites, site)
	if !s.TracksErrors || mode != spec.Ignore && mode != spec.Replace {
		return
	}
	reason, value := expr.FirstFault(faults)
	entry := expr.Object([]string{"step", "field", "reason", "value"}, []*tree.Expr{tree.String(s.title), tree.String(column), reason, value})
	errors := tree.When(tree.TextType, expr.AnyFault(faults), expr.ToText(entry))
	s.frame.Errors = s.frame.DefineChecked("errors", JoinErrors(s.frame, errors), false)
}

// JoinErrors returns a frame's errors so far, followed by more.
func JoinErrors(frame *rel.Frame, more *tree.Expr) *tree.Expr {
	if frame.Errors == 0 {
		return more
	}
	return tree.Nullable(tree.NullIf, tree.TextType, expr.Join(tree.String(","), frame.Ref(frame.Errors), more), tree.String(""))
}

// ErrorsArray returns a frame's errors as a JSON array, or NULL for a row with none.
func ErrorsArray(frame *rel.Frame) *tree.Expr {
	if frame.Errors == 0 {
		return tree.Null(tree.JSONType)
	}
	return tree.New(tree.Concat, tree.TextType, tree.String("["), frame.Ref(frame.Errors), tree.String("]")).To(tree.JSONType)
}

// filter keeps the rows that meet a condition, and those of other branches. A row whose error is ignored stays.
func (s *step) filter(condition *tree.Expr) {
	switch faults := expr.Faults(condition); {
	case len(faults) == 0:
	case s.onError.Mode != spec.Fail || s.when != nil || condition.Contains((*tree.Expr).IsWindow):
		condition = s.frame.Ref(s.compute("", condition, tree.Bool(true)))
	default:
		s.record("", faults, spec.Fail)
	}
	if s.when != nil {
		condition = tree.AnyOf(tree.Negated(tree.IsTrue(s.when)), condition)
	}
	s.frame.Filter(condition)
}
