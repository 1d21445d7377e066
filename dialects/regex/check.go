// Package regex holds the regular expressions that mean the same on every engine, and writes them in each engine's notation.
package regex

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
)

// The limits of the engines that allow least.
const (
	maxRepeat = 255
	maxLength = 2000
)

// Pattern is a regular expression that every engine finds in the same texts.
type Pattern struct{ root *syntax.Regexp }

// Parse reads a pattern in Go's notation, which has no backreferences and no lookaround.
func Parse(text string) (Pattern, error) {
	if len(text) > maxLength {
		return Pattern{}, fmt.Errorf("the pattern is longer than %d bytes", maxLength)
	}
	root, err := syntax.Parse(text, syntax.Perl)
	if invalid := new(syntax.Error); errors.As(err, &invalid) {
		return Pattern{}, fmt.Errorf("the pattern is not a portable regular expression: %s at %s", invalid.Code, invalid.Expr)
	}
	switch {
	case err != nil:
		return Pattern{}, err
	case holds(root, func(re *syntax.Regexp) bool { return re.Op == syntax.OpBeginLine || re.Op == syntax.OpEndLine }):
		return Pattern{}, errors.New(`(?m) is not portable, since engines disagree on what ends a line; write (^|\n) and (\n|$)`)
	case holds(root, func(re *syntax.Regexp) bool { return re.Op == syntax.OpRepeat && max(re.Min, re.Max) > maxRepeat }):
		return Pattern{}, fmt.Errorf("a count above %d is not portable", maxRepeat)
	case holds(root, func(re *syntax.Regexp) bool { return re.Op == syntax.OpNoWordBoundary }):
		return Pattern{}, errors.New(`\B is not portable, since some engines find it between the bytes of one character`)
	case holds(root, func(re *syntax.Regexp) bool { return isLoop(re) && mayBeEmpty(re.Sub[0]) }):
		return Pattern{}, errors.New("repeating what may be empty is not portable; write + for the inner *")
	case holds(root, matchesNothing):
		return Pattern{}, errors.New("the pattern has a class without characters")
	}
	return Pattern{root}, nil
}

// Groups counts the pattern's numbered groups.
func (p Pattern) Groups() int { return p.root.MaxCap() }

// CheckMatch says why engines could disagree on which text the pattern, or one of some of its groups, has matched.
// Some take the first way to match, as Perl does, and others the longest, as POSIX does.
func (p Pattern) CheckMatch(groups ...int) error {
	if holds(p.root, func(re *syntax.Regexp) bool { return isRepeat(re) && re.Flags&syntax.NonGreedy != 0 }) {
		return errors.New("a lazy repeat such as .*? is not portable here; name what it must not cross, as in [^>]*")
	}
	if err := checkLongest(p.root); err != nil {
		return err
	}
	return checkGroups(p.root, groups)
}

// CheckReplace is CheckMatch for replacing every match, by nothing if deletes is true.
func (p Pattern) CheckReplace(deletes bool, groups ...int) error {
	if mayBeEmpty(p.root) && (!deletes || mayBeEmptyInside(p.root)) {
		return errors.New("the pattern can match empty text, which engines replace differently; write + for *")
	}
	return p.CheckMatch(groups...)
}

// checkGroups makes sure that each part on the way to a group takes the most that it can, which is what POSIX asks.
func checkGroups(re *syntax.Regexp, groups []int) error {
	if !captures(re, groups) {
		return nil
	}
	if isLoop(re) {
		return errors.New("a group inside a repeat is not portable here; put the parentheses around the whole repeat")
	}
	parts := re.Sub
	if re.Op == syntax.OpConcat {
		parts = joinBetween(re.Sub, groups)
	}
	for i, part := range parts {
		if re.Op == syntax.OpConcat && i < len(parts)-1 {
			if err := checkLongest(part); err != nil {
				return err
			}
		}
		if err := checkGroups(part, groups); err != nil {
			return err
		}
	}
	return nil
}

// joinBetween makes one part of each run of parts that hold none of the groups.
func joinBetween(parts []*syntax.Regexp, groups []int) (joined []*syntax.Regexp) {
	for i, part := range parts {
		switch {
		case captures(part, groups):
			joined = append(joined, part)
		case i == 0 || captures(parts[i-1], groups):
			joined = append(joined, &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{part}})
		default:
			run := joined[len(joined)-1]
			run.Sub = append(run.Sub, part)
		}
	}
	return joined
}

func holds(re *syntax.Regexp, test func(*syntax.Regexp) bool) bool {
	return test(re) || slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return holds(sub, test) })
}

func captures(re *syntax.Regexp, groups []int) bool {
	return holds(re, func(part *syntax.Regexp) bool {
		return part.Op == syntax.OpCapture && slices.Contains(groups, part.Cap)
	})
}

func matchesNothing(re *syntax.Regexp) bool {
	return re.Op == syntax.OpNoMatch || re.Op == syntax.OpCharClass && len(re.Rune) == 0
}

func isRepeat(re *syntax.Regexp) bool {
	return re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpQuest || re.Op == syntax.OpRepeat
}

// isLoop reports whether a repeat can take its part more than once, or drops it altogether.
func isLoop(re *syntax.Regexp) bool {
	return isRepeat(re) && re.Op != syntax.OpQuest && (re.Op != syntax.OpRepeat || re.Max != 1)
}

func mayBeEmpty(re *syntax.Regexp) bool { return emptyBy(re, func(syntax.Op) bool { return true }) }

// mayBeEmptyInside reports whether there can be an empty match with more matches after it.
// One at the start has none if every match must begin there.
func mayBeEmptyInside(re *syntax.Regexp) bool {
	anchored := re.Op == syntax.OpConcat && re.Sub[0].Op == syntax.OpBeginText
	return !anchored && emptyBy(re, func(assertion syntax.Op) bool { return assertion != syntax.OpEndText })
}

// emptyBy reports whether a pattern can match empty text, given which of its assertions can hold.
func emptyBy(re *syntax.Regexp, canHold func(syntax.Op) bool) bool {
	empty := func(sub *syntax.Regexp) bool { return emptyBy(sub, canHold) }
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpStar, syntax.OpQuest, syntax.OpEmptyMatch:
		return true
	case syntax.OpRepeat:
		return re.Min == 0 || empty(re.Sub[0])
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, empty)
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !empty(sub) })
	}
	return canHold(re.Op)
}
