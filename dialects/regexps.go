package dialects

import (
	"strconv"

	"github.com/quern-dev/quern/dialects/regex"
	"github.com/quern-dev/quern/dialects/tree"
)

// Regexps is how an engine takes regular expressions.
type Regexps struct {
	regex.Notation
	// Like, Extract and Replace are templates with the text in {0} and the pattern in {1}.
	// Extract has the group's number in {2}, and Replace the replacement.
	Like, Extract, Replace string
	// Group, followed by its number, names a group in a replacement. Whole names the match.
	Group, Whole string
}

// Add gives a dialect the operations. Without Extract, a group is found by replacing the whole text with it.
func (r Regexps) Add(d *Dialect) {
	d.Functions[tree.RegexpLike] = func(e *tree.Expr) *tree.Expr {
		pattern, _ := r.write(e.Text)
		return FillAt(tree.Comparison, e, r.Like, e.Args[0], tree.String(r.Prefix+pattern))
	}
	d.Functions[tree.RegexpExtract], d.Functions[tree.RegexpReplace] = r.extract, r.replace
}

// write is for a pattern that the compiler has checked.
func (r Regexps) write(text string, groups ...int) (string, map[int]int) {
	pattern, err := regex.Parse(text)
	if err != nil {
		panic(err)
	}
	return r.Write(pattern, groups...)
}

func (r Regexps) extract(e *tree.Expr) *tree.Expr {
	group, _ := e.Args[1].IntValue()
	pattern, numbers := r.write(e.Text, group)
	if r.Extract != "" {
		return Fill(e, r.Extract, e.Args[0], tree.String(r.Prefix+pattern), tree.Int(numbers[group]))
	}
	if group == 0 {
		pattern = "(" + pattern + ")"
	}
	return Fill(e, r.Replace, e.Args[0], tree.String(r.Prefix+"^.*?"+pattern+".*"), tree.String(r.Group+"1"))
}

func (r Regexps) replace(e *tree.Expr) *tree.Expr {
	var groups []int
	for _, piece := range e.Args[1:] {
		if group, isGroup := piece.IntValue(); isGroup {
			groups = append(groups, group)
		}
	}
	pattern, numbers := r.write(e.Text, groups...)
	pieces := []*tree.Expr{}
	for i, piece := range e.Args[1:] {
		group, isGroup := piece.IntValue()
		switch {
		case numbers[group] > 9:
			return Refuse("this engine numbers every parenthesis of a pattern, and can replace by only the first nine")
		case isGroup && group == 0:
			piece = tree.String(r.Whole)
		case isGroup:
			piece = tree.String(r.Group + strconv.Itoa(numbers[group]))
		case r.Group != "$":
			piece = Escape(piece, `\`, `\\`)
		case i > 0 && piece.IsConstant() && '0' <= piece.Text[0] && piece.Text[0] <= '9': // the digit would lengthen the group's number
			piece = Concat(tree.String(`\`), Escape(piece, `\`, `\\`, "$", `\$`))
		default:
			piece = Escape(piece, `\`, `\\`, "$", `\$`)
		}
		pieces = append(pieces, piece)
	}
	return Fill(e, r.Replace, e.Args[0], tree.String(r.Prefix+pattern), Concat(pieces...))
}
