package sqlservertest

import (
	"context"
	"fmt"
	"strings"
)

// Script returns a handler that gives each reply to the requests whose SQL holds its key. No request may hold two.
func Script(replies map[string]*Reply) Handler {
	return func(_ context.Context, request Request) *Reply {
		for key, reply := range replies {
			if strings.Contains(request.SQL, key) {
				return reply
			}
		}
		return nil
	}
}

// Reply is the answer to a request.
type Reply struct {
	Columns []Column
	// Lines are the rows, written as for Rows.
	Lines []string
	// Counts are the rows that each trigger wrote, and last those that the statement did.
	Counts []int64
	Error  *Error
	// RollsBack ends the transaction, with or without an error.
	RollsBack bool
	// Stalls sends the result without its end, and waits for a cancel.
	Stalls bool
	// HangsUp closes the connection instead.
	HangsUp bool
}

// Error is one that the server raises.
type Error struct {
	Number  int32
	Class   byte
	Message string
}

// Column is a column of a result.
type Column struct {
	Name string
	Type Type
}

// Rows returns a result of text, from a line for each row with | between its cells. A cell may be NULL.
func Rows(lines ...string) *Reply {
	reply := &Reply{Lines: lines}
	for i := range strings.Split(lines[0], "|") {
		reply.Columns = append(reply.Columns, Column{fmt.Sprint("c", i), NVarchar})
	}
	return reply
}

// Fails returns an error of the usual severity.
func Fails(number int32, message string) *Reply {
	return &Reply{Error: &Error{Number: number, Class: 16, Message: message}}
}

// Facts answers a session's first batch, for a database of SQL Server 2019 at a compatibility level.
func Facts(level int) *Reply {
	return Rows(fmt.Sprint("15.0.4298.1|dbo|Latin1_General_CI_AS|shop|", level, "|0"))
}

func (r *Reply) appendResult(data []byte) []byte {
	data = little.AppendUint16(append(data, tokenColumns), uint16(len(r.Columns)))
	for _, column := range r.Columns {
		name := encodeText(column.Name)
		data = append(append(data, 0, 0, 0, 0, 1, 0), column.Type.info...) // no user type, and nullable
		data = append(append(data, byte(len(name)/2)), name...)
	}
	for _, line := range r.Lines {
		data = append(data, tokenRow)
		for i, cell := range strings.Split(line, "|") {
			data = r.Columns[i].Type.appendCell(data, cell)
		}
	}
	return data
}

func (r *Reply) appendEnd(data []byte, request Request) []byte {
	switch {
	case request.SQL == Attention:
		return appendDone(data, tokenDone, doneAttention, 0)
	case r.Error != nil:
		return appendDone(appendError(data, r.Error), tokenDone, doneError, 0)
	case r.Counts == nil:
		return appendDone(data, tokenDone, 0, 0)
	}
	for _, count := range r.Counts[:len(r.Counts)-1] {
		data = appendDone(data, tokenDoneInProc, doneMore|doneCount, count)
	}
	return appendDone(data, tokenDone, doneCount, r.Counts[len(r.Counts)-1])
}
