// Package sqlsyntax parses the structure of the user's own SQL: its CTEs, tables, joins, subqueries and clauses.
// Of a scalar expression it finds only the names, calls and subqueries, and the rest stays as it was written.
//
// The engine decides what is valid. Where the parser meets something that it does not know, it notes the place
// and goes on at the next clause, so that it still finds the tables.
package sqlsyntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of a text: its bytes, and how deeply its parts nest.
const (
	MaxLength = 1 << 20
	MaxDepth  = 200
)

// Grammar is how an engine divides text into tokens and finds a CTE, where engines differ.
type Grammar struct {
	// Backslashes is true where a backslash in a string takes the next character with it.
	Backslashes bool
	// NameQuote opens a quoted name. Where it is a backtick, double quotes hold a string, and -- needs a space to start a comment.
	NameQuote string
	// LineComment starts a comment, as -- does. FlatComments is true where one /* comment */ cannot hold another.
	LineComment  string
	FlatComments bool
	// PlainStrings is true where there are no strings of the forms E'…' and $$…$$.
	PlainStrings bool
	// AlwaysRecursive is true where a CTE can read itself without the word RECURSIVE.
	AlwaysRecursive bool
}

// Error is a place in the text, in bytes, and what is wrong or not understood there.
type Error struct {
	Start, End    int
	Message, Hint string
}

func (e *Error) Error() string { return e.Message }

// TokenKind is what a token is.
type TokenKind uint8

// The kinds of token. A Placeholder is {{ … }}.
const (
	endOfText TokenKind = iota
	Word
	QuotedName
	Number
	String
	Placeholder
	Symbol
)

// Token is a stretch of the text, in bytes, that is no space or comment.
type Token struct {
	Kind       TokenKind
	Start, End int
	// Value is the text without its quotes or braces. It is empty for a string in dollar quotes.
	Value string
	// Key is a symbol, or in lower case a word that does not follow a dot.
	Key string
	// depth counts the brackets around it. Closer is the position of the token that closes an opening one.
	depth, closer int
}

// longSymbols are the symbols of several characters that the parser tells apart.
var longSymbols = []string{"<=>", "->>", "#>>", "<=", ">=", "<>", "!=", "==", "||", "::", "->", "=>", ":="}

type lexer struct {
	Grammar
	text   string
	tokens []Token
	// open holds the positions of the brackets that are not closed yet.
	open []int
	// hidden is a comment that the engine runs.
	hidden *Error
}

// run reads the whole text, without the semicolons at its end.
func (l *lexer) run() *Error {
	if len(l.text) > MaxLength {
		return &Error{0, 1, fmt.Sprintf("this is longer than %d bytes", MaxLength), "put long lists in a table, and join it"}
	}
	l.tokens = make([]Token, 0, len(l.text)/4+2)
	var semicolon *Error
	for at := l.skipBlanks(0); at < len(l.text); at = l.skipBlanks(at) {
		token, length := l.scan(l.text[at:])
		if length < 0 {
			return l.unclosedQuote(at)
		}
		token.Start, token.End, at = at, at+length, at+length
		if token.Key == ";" {
			semicolon = &Error{Start: token.Start, End: token.End, Message: "native SQL can be only one statement"}
		} else if semicolon != nil {
			return semicolon
		} else if mistake := l.add(token); mistake != nil {
			return mistake
		}
	}
	if len(l.open) > 0 {
		return l.tokens[l.open[len(l.open)-1]].error("this parenthesis is never closed")
	}
	l.tokens = append(l.tokens, Token{Start: len(l.text), End: len(l.text), depth: -1})
	return nil
}

func (l *lexer) unclosedQuote(at int) *Error {
	return &Error{Start: at, End: len(l.text), Message: "this quote is never closed"}
}

func (t Token) error(format string, args ...any) *Error {
	return &Error{Start: t.Start, End: t.End, Message: fmt.Sprintf(format, args...)}
}

func (t Token) tooDeep() *Error {
	mistake := t.error("this is more than %d levels deep", MaxDepth)
	mistake.Hint = "split it over several datasets"
	return mistake
}

func (l *lexer) add(token Token) *Error {
	last := len(l.open) - 1
	token.depth = len(l.open)
	switch token.Key {
	case "(", "[", "{":
		if len(l.open) == MaxDepth {
			return token.tooDeep()
		}
		l.open = append(l.open, len(l.tokens))
	case ")", "]", "}":
		if last < 0 || !strings.Contains("() [] {}", l.tokens[l.open[last]].Key+token.Key) {
			return token.error("this parenthesis closes nothing")
		}
		l.tokens[l.open[last]].closer, l.open, token.depth = len(l.tokens), l.open[:last], last
	}
	l.push(token)
	return nil
}

func (l *lexer) push(token Token) {
	if token.Kind == Word && (len(l.tokens) == 0 || l.tokens[len(l.tokens)-1].Key != ".") {
		token.Key = strings.ToLower(token.Value)
	}
	l.tokens = append(l.tokens, token)
}

func (l *lexer) skipBlanks(at int) int {
	for at < len(l.text) {
		rest := l.text[at:]
		r, length := utf8.DecodeRuneInString(rest)
		dashes := strings.HasPrefix(rest, "--") && (l.NameQuote != "`" || len(rest) == 2 || rest[2] <= ' ')
		switch {
		case unicode.IsSpace(r):
		case dashes, l.LineComment != "" && strings.HasPrefix(rest, l.LineComment):
			length = strings.IndexAny(rest, "\r\n")
			if length < 0 {
				return len(l.text)
			}
		case strings.HasPrefix(rest, "/*"):
			length = l.commentLength(rest)
			if l.NameQuote == "`" && (strings.HasPrefix(rest, "/*!") || strings.HasPrefix(rest, "/*M!")) {
				l.hidden = &Error{Start: at, End: at + 3, Message: "a comment that the engine runs"}
			}
		default:
			return at
		}
		at += length
	}
	return at
}

func (l *lexer) commentLength(s string) int {
	for i, depth := 2, 1; i+1 < len(s); i++ {
		switch pair := s[i : i+2]; {
		case pair == "*/" && depth == 1:
			return i + 2
		case pair == "*/":
			depth, i = depth-1, i+1
		case pair == "/*" && !l.FlatComments:
			depth, i = depth+1, i+1
		}
	}
	return len(s)
}

// scan reads the token that s starts with. Its length is -1 if it is a quote that never closes.
func (l *lexer) scan(s string) (Token, int) {
	r, length := utf8.DecodeRuneInString(s)
	switch {
	case r == '\'', r == '"' && l.NameQuote == "`":
		return quoted(String, s, 0, s[0], l.Backslashes)
	case len(s) > 1 && s[1] == '\'' && strings.ContainsRune("eEnN", r):
		return quoted(String, s, 1, '\'', l.Backslashes || !l.PlainStrings && (r == 'e' || r == 'E'))
	case r == '"', r == '`':
		return quoted(QuotedName, s, 0, s[0], false)
	case r == '[' && l.NameQuote == "[":
		return quoted(QuotedName, s, 0, ']', false)
	case strings.HasPrefix(s, "{{"):
		return placeholder(s)
	case r == '$' && !l.PlainStrings:
		if tag := s[:1+wordLength(s[1:], "")]; strings.HasPrefix(s[len(tag):], "$") {
			return dollarQuoted(s, tag+"$")
		}
	case r == '_' || unicode.IsLetter(r):
		length = wordLength(s, "$")
		return Token{Kind: Word, Value: s[:length]}, length
	case isDigit(s, 0), r == '.' && isDigit(s, 1):
		length = numberLength(s)
		return Token{Kind: Number, Value: s[:length]}, length
	case strings.HasPrefix(s, "#>'"), strings.HasPrefix(s, "#> '"): // before anything else, # is a field's source
		length = 2
	}
	for _, symbol := range longSymbols {
		if strings.HasPrefix(s, symbol) {
			length = len(symbol)
			break
		}
	}
	return Token{Kind: Symbol, Value: s[:length], Key: s[:length]}, length
}

func isDigit(s string, i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }

func wordLength(s, also string) int {
	for i, r := range s {
		if r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune(also, r) {
			return i
		}
	}
	return len(s)
}

func numberLength(s string) int {
	for i := 1; ; i++ {
		exponent := i < len(s) && s[i]|0x20 == 'e'
		switch {
		case isDigit(s, i), i < len(s) && s[i] == '.', exponent && isDigit(s, i+1):
		case exponent && isDigit(s, i+2) && (s[i+1] == '+' || s[i+1] == '-'):
			i++
		default:
			return i
		}
	}
}

// quoted reads text in which a doubled closer is one. Its opening quote follows a prefix of some length.
func quoted(kind TokenKind, s string, prefix int, closer byte, backslashes bool) (Token, int) {
	for i := prefix + 1; i < len(s); i++ {
		switch {
		case s[i] == '\\' && backslashes, s[i] == closer && i+1 < len(s) && s[i+1] == closer:
			i++
		case s[i] == closer:
			return Token{Kind: kind, Value: strings.ReplaceAll(s[prefix+1:i], s[i:i+1]+s[i:i+1], s[i:i+1])}, i + 1
		}
	}
	return Token{}, -1
}

func dollarQuoted(s, delimiter string) (Token, int) {
	end := strings.Index(s[len(delimiter):], delimiter)
	if end < 0 {
		return Token{}, -1
	}
	return Token{Kind: String}, end + 2*len(delimiter)
}

func placeholder(s string) (Token, int) {
	inText, depth := false, 1
	for i := 2; i < len(s); i++ {
		switch {
		case s[i] == '\'':
			inText = !inText
		case inText:
		case strings.HasPrefix(s[i:], "{{"):
			depth, i = depth+1, i+1
		case strings.HasPrefix(s[i:], "}}") && depth > 1:
			depth, i = depth-1, i+1
		case strings.HasPrefix(s[i:], "}}"):
			return Token{Kind: Placeholder, Value: s[2:i]}, i + 2
		}
	}
	return Token{}, -1
}
