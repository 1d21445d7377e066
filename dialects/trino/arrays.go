package trino

import (
	"fmt"
	"slices"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/tree"
)

// addArrays works on the elements of an array with lambdas, since Trino refuses most correlated subqueries.
func addArrays(d *dialects.Dialect) {
	d.Functions[tree.ArrayMap] = arrayMap
	d.Functions[tree.ArrayAny] = func(e *tree.Expr) *tree.Expr {
		element := parameter(e, "e")
		return dialects.Fill(e, "COALESCE(any_match({0}, {1} -> {2?}), FALSE)", elements(e), element, reading(e, element, e.Args[0]))
	}
	d.Functions[tree.ArrayPick] = arrayPick
}

// parameter names a lambda's parameter after the number of lambdas within it, so that none of those hides it.
func parameter(e *tree.Expr, role string) *tree.Expr {
	within := 0
	e.Walk(func(node *tree.Expr) {
		if node.Op == tree.ArrayMap || node.Op == tree.ArrayAny || node.Op == tree.ArrayPick {
			within++
		}
	})
	return dialects.Fill(tree.Nullable(tree.Template, tree.JSONType), fmt.Sprint("quern_", role, within))
}

// reading returns a body that reads a parameter in place of the current element of e's source.
func reading(e, parameter, body *tree.Expr) *tree.Expr {
	if body.Op == tree.Element && body.Source == e.Source.Identity() {
		return parameter
	}
	return body.Map(func(child *tree.Expr) *tree.Expr { return reading(e, parameter, child) })
}

// elements returns the array of the source's elements that meet some conditions.
func elements(e *tree.Expr, conditions ...*tree.Expr) *tree.Expr {
	all := dialects.Fill(tree.Nullable(tree.Template, tree.JSONType, e.Source.Elements), elementsOf)
	if len(conditions) == 0 {
		return all
	}
	element := parameter(e, "e")
	return dialects.Fill(all, "filter({0}, {1} -> {2?})", all, element, reading(e, element, tree.AllOf(conditions...)))
}

func arrayMap(e *tree.Expr) *tree.Expr {
	element := parameter(e, "e")
	mapped := arrayText("transform({0}, {1} -> CAST({2} AS VARCHAR))")
	return dialects.Fill(e, "COALESCE("+mapped+", '[]')", elements(e, e.Args[1:]...), element, reading(e, element, e.Args[0]))
}

// arrayPick keeps the best element so far, which a later one replaces only if it sorts before it.
func arrayPick(e *tree.Expr) *tree.Expr {
	candidates := elements(e, e.Args...)
	if len(e.OrderBy) == 0 {
		return dialects.Fill(e, "element_at({0}, 1)", candidates)
	}
	best, next := parameter(e, "best"), parameter(e, "e")
	arms := []*tree.Expr{best}
	for _, key := range slices.Backward(e.OrderBy) {
		ours, theirs := reading(e, next, key.Expr), reading(e, best, key.Expr)
		before, last := tree.Less, theirs
		if key.Descending {
			before = tree.Greater
		}
		if key.NullsFirst {
			last = ours
		}
		wins := tree.FirstOf(tree.BooleanType, tree.Nullable(before, tree.BooleanType, ours, theirs), tree.Test(tree.IsNull, last))
		arms = append([]*tree.Expr{tree.Test(tree.Differs, ours, theirs), tree.When(e.Type, wins, next, best)}, arms...)
	}
	choice := tree.When(e.Type, append([]*tree.Expr{tree.Test(tree.IsNull, best), next}, arms...)...)
	return dialects.Fill(e, "reduce({0}, CAST(NULL AS VARCHAR), ({1}, {2}) -> {3}, {1} -> {1})", candidates, best, next, choice)
}
