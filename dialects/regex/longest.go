package regex

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"
)

// maxSteps bounds the search of checkLongest.
const maxSteps = 200_000

var (
	errShorter = errors.New("the pattern is not portable here, since some engines would take its first way to match and others the longest; " +
		"put longer alternatives first, as in (Mrs|Mr)")
	errTooComplex = errors.New("the pattern is too complex to prove portable; split it in two")
)

// threads is how far a matcher has got: the instructions that it would go on from, the most preferred first.
type threads struct {
	// preferred leaves out those that an earlier match has made pointless for Perl's rule. All keeps them.
	preferred, all []uint32
	// previous is the kind of character before them, or -1 at the start of the text.
	previous rune
}

// checkLongest proves that the first way to match is always the longest. It runs both rules over all texts at once,
// and looks for a place where only the longest has a match.
func checkLongest(re *syntax.Regexp) error {
	program, err := syntax.Compile(re.Simplify())
	if err != nil {
		return err
	}
	letters, start := alphabet(program), []uint32{uint32(program.Start)}
	queue, seen := []threads{{start, start, -1}, {start, start, ' '}, {start, start, 'a'}}, map[string]bool{}
	for steps := 0; len(queue) > 0; queue = queue[1:] {
		for _, letter := range letters {
			now, context := queue[0], syntax.EmptyOpContext(queue[0].previous, letter)
			preferred, first := advance(program, now.preferred, context, letter, true)
			all, longest := advance(program, now.all, context, letter, false)
			steps += len(now.all)
			switch {
			case longest && !first:
				return errShorter
			case steps > maxSteps:
				return errTooComplex
			case all == nil:
				continue
			}
			slices.Sort(all)
			next := threads{preferred, all, kindOf(letter)}
			if key := fmt.Sprint(next); !seen[key] {
				seen[key], queue = true, append(queue, next)
			}
		}
	}
	return nil
}

func kindOf(letter rune) rune {
	if syntax.IsWordChar(letter) {
		return 'a'
	}
	return ' '
}

// advance takes threads over one letter, and reports whether one of them matched before it. With cut, that ends the less preferred.
func advance(program *syntax.Prog, from []uint32, context syntax.EmptyOp, letter rune, cut bool) (next []uint32, matched bool) {
	visited := map[uint32]bool{}
	var follow func(at uint32)
	follow = func(at uint32) {
		if visited[at] || matched && cut {
			return
		}
		visited[at] = true
		switch inst := &program.Inst[at]; inst.Op {
		case syntax.InstMatch:
			matched = true
		case syntax.InstAlt, syntax.InstAltMatch:
			follow(inst.Out)
			follow(inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			follow(inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				follow(inst.Out)
			}
		default:
			if inst.MatchRune(letter) && !slices.Contains(next, inst.Out) {
				next = append(next, inst.Out)
			}
		}
	}
	for _, at := range from {
		follow(at)
	}
	return next, matched
}

// alphabet returns one letter for each set that a program cannot tell apart, and -1 for the end of the text.
func alphabet(program *syntax.Prog) []rune {
	edges := []rune{0, '0', ':', 'A', '[', '_', '`', 'a', '{'}
	for _, inst := range program.Inst {
		for _, r := range inst.Rune {
			for _, variant := range cases(r) {
				edges = append(edges, variant, min(variant+1, unicode.MaxRune))
			}
		}
	}
	slices.Sort(edges)
	letters, seen := []rune{-1}, map[string]bool{}
	for _, letter := range slices.Compact(edges) {
		taken := []rune{kindOf(letter)}
		for at := range program.Inst {
			if program.Inst[at].MatchRune(letter) {
				taken = append(taken, rune(at))
			}
		}
		if !seen[string(taken)] {
			seen[string(taken)], letters = true, append(letters, letter)
		}
	}
	return letters
}

// cases returns a character in each of its cases.
func cases(r rune) []rune {
	all := []rune{r}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		all = append(all, other)
	}
	return all
}
