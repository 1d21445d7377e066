package xlsx

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// stringsInMemory is how many bytes of shared strings are kept in memory. The others wait in a temporary file.
const stringsInMemory = 16 << 20

// sharedStrings is the table of texts that cells refer to by number.
type sharedStrings struct {
	// ends holds where each text ends, counting through first and then rest. maxUnpacked keeps that within 32 bits.
	ends  []uint32
	first string
	rest  *os.File
}

func (s *sharedStrings) read(ctx context.Context, part *zip.File) error {
	return walk(ctx, part, func(e *elements) (err error) {
		var first strings.Builder
		var text []byte
		rest, end := bufio.NewWriter(nil), uint32(0)
		for root := e.depth; e.child(root); {
			if string(e.name) != "si" {
				continue
			}
			text = unescape(e.appendRuns(text[:0]))
			end += uint32(len(text))
			s.ends = append(s.ends, end)
			if end <= stringsInMemory {
				first.Write(text)
				continue
			}
			if s.rest == nil {
				s.rest, err = os.CreateTemp("", "quern-strings-")
				if err != nil {
					return err
				}
				rest.Reset(s.rest)
			}
			_, _ = rest.Write(text) // Flush reports the error
		}
		s.first = first.String()
		return rest.Flush()
	})
}

func (s *sharedStrings) at(index int) (string, error) {
	if index < 0 || index >= len(s.ends) {
		return "", errors.New("refers to a text that the workbook lacks")
	}
	start, end := 0, int(s.ends[index])
	if index > 0 {
		start = int(s.ends[index-1])
	}
	if end <= len(s.first) {
		return s.first[start:end], nil
	}
	text := make([]byte, end-start)
	if _, err := s.rest.ReadAt(text, int64(start-len(s.first))); err != nil {
		return "", fmt.Errorf("has a text that cannot be read back: %w", err)
	}
	return string(text), nil
}

func (s *sharedStrings) close() {
	if s.rest != nil {
		_ = errors.Join(s.rest.Close(), os.Remove(s.rest.Name())) // it is in the system's temporary folder
	}
}
