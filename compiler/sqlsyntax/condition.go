package sqlsyntax

// Tests divides a condition at each AND and OR that joins two of its tests: outside brackets and CASE, and not that of a BETWEEN.
func Tests(condition []Token) (tests [][]Token) {
	start, brackets, cases, inBetween := 0, 0, 0, false
	for at, token := range condition {
		depth := brackets + cases
		switch token.Key {
		case "(", "[":
			brackets++
		case ")", "]":
			brackets--
		case "case":
			cases++
		case "end": // which may also be a name
			cases = max(cases-1, 0)
		case "between":
			inBetween = inBetween || depth == 0
		case "and", "or":
			if depth == 0 && !inBetween {
				tests, start = append(tests, condition[start:at]), at+1
			}
			inBetween = inBetween && depth != 0
		}
	}
	return append(tests, condition[start:])
}
