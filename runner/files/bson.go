package files

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

var errBSON = errors.New("the BSON is damaged or cut short")

// readDocuments reads a series of BSON documents, as MongoDB sends them. They count as lines, from 1.
func readDocuments(content io.Reader, visit func(*record) error) error {
	source, object := bufio.NewReaderSize(content, 64<<10), newProperties()
	var document []byte
	for {
		object.begin(object.record.line + 1)
		head, err := source.Peek(4)
		if len(head) == 0 && err == io.EOF {
			return nil
		} else if err != nil && err != io.EOF {
			return err
		}
		length, _, _ := bsoncore.ReadLength(head)
		if length < bsoncore.EmptyDocumentLength || length > maxRecordBytes {
			return errorAt(object.record.line, "%v", errBSON)
		}
		document = slices.Grow(document[:0], int(length))[:length]
		if _, err := io.ReadFull(source, document); err != nil {
			return errorAt(object.record.line, "%v: %v", errBSON, err)
		}
		err = eachField(document, func(key []byte, value bsoncore.Value) error {
			position, err := object.position(key, func(key []byte) string { return string(key) })
			if err == nil {
				object.record.cells[position], err = bsonCell(value)
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := visit(&object.record); err != nil {
			return err
		}
	}
}

// eachField visits the fields of a document, or the items of an array.
func eachField(document []byte, visit func(key []byte, value bsoncore.Value) error) error {
	if len(document) < bsoncore.EmptyDocumentLength {
		return errBSON
	}
	for rest := document[4 : len(document)-1]; len(rest) > 0; {
		kind, afterKind, _ := bsoncore.ReadType(rest)
		key, afterKey, hasKey := bsoncore.ReadKeyBytes(afterKind)
		value, afterValue, hasValue := bsoncore.ReadValue(afterKey, kind)
		if !hasKey || !hasValue {
			return errBSON
		}
		if err := visit(key, value); err != nil {
			return err
		}
		rest = afterValue
	}
	return nil
}

// bsonCell gives a value the cell that it would have in JSON Lines, except that decimals and floats stay apart.
func bsonCell(value bsoncore.Value) (cell, error) {
	switch value.Type {
	case bsoncore.TypeNull, bsoncore.TypeUndefined:
		return cell{}, nil
	case bsoncore.TypeString, bsoncore.TypeSymbol, bsoncore.TypeJavaScript:
		text, _, ok := bsoncore.ReadString(value.Data)
		if !ok {
			return cell{}, errBSON
		}
		return cell{text, jsonString}, nil
	case bsoncore.TypeInt32, bsoncore.TypeInt64:
		return cell{strconv.FormatInt(value.AsInt64(), 10), jsonNumber}, nil
	case bsoncore.TypeDouble:
		return cell{floatSpelling(value.Double()), binaryFloat}, nil
	case bsoncore.TypeDecimal128:
		number := bson.NewDecimal128(value.Decimal128())
		if number.IsNaN() || number.IsInf() != 0 {
			return cell{number.String(), binaryFloat}, nil
		}
		return cell{number.String(), exactDecimal}, nil
	case bsoncore.TypeBoolean:
		return cell{strconv.FormatBool(value.Boolean()), jsonBoolean}, nil
	case bsoncore.TypeDateTime:
		return cell{time.UnixMilli(value.DateTime()).UTC().Format(time.RFC3339Nano), jsonString}, nil
	case bsoncore.TypeTimestamp: // a second, and a count within it that has no meaning outside the server
		return cell{time.Unix(int64(binary.LittleEndian.Uint32(value.Data[4:])), 0).UTC().Format(time.RFC3339), jsonString}, nil
	case bsoncore.TypeObjectID:
		return cell{hex.EncodeToString(value.Data), jsonString}, nil
	case bsoncore.TypeBinary:
		subtype, data, _ := value.BinaryOK()
		if id, err := uuid.FromBytes(data); err == nil && subtype == bson.TypeBinaryUUID {
			return cell{id.String(), jsonString}, nil
		}
		return cell{hex.EncodeToString(data), jsonString}, nil
	case bsoncore.TypeEmbeddedDocument, bsoncore.TypeArray:
		nested, err := appendJSON(make([]byte, 0, 2*len(value.Data)), value, 0)
		return cell{string(nested), jsonNested}, err
	}
	return cell{value.String(), jsonNested}, nil // a regular expression or another rarity, in Extended JSON
}

func floatSpelling(value float64) string {
	switch size := math.Abs(value); {
	case math.IsInf(value, 1):
		return "Infinity"
	case math.IsInf(value, -1):
		return "-Infinity"
	case size >= 1e21 || size != 0 && size < 1e-7:
		return strconv.FormatFloat(value, 'e', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func isNonFinite(number string) bool {
	return number == "NaN" || number == "Infinity" || number == "-Infinity"
}

// appendJSON writes plain JSON, without the wrappers of Extended JSON, so that flatten and paths find the values themselves.
func appendJSON(dst []byte, value bsoncore.Value, depth int) ([]byte, error) {
	const maxDepth = 500 // a server allows 100
	brackets := "{}"
	switch {
	case depth > maxDepth:
		return nil, errBSON
	case value.Type == bsoncore.TypeArray:
		brackets = "[]"
	case value.Type != bsoncore.TypeEmbeddedDocument:
		c, err := bsonCell(value)
		switch {
		case err != nil:
			return nil, err
		case c.kind == absent:
			return append(dst, "null"...), nil
		case c.isJSONString():
			return jsontext.AppendQuote(dst, c.text)
		}
		return append(dst, c.text...), nil
	}
	dst = append(dst, brackets[0])
	start := len(dst)
	err := eachField(value.Data, func(key []byte, field bsoncore.Value) (err error) {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if brackets == "{}" {
			dst, err = jsontext.AppendQuote(dst, key)
			dst = append(dst, ':')
		}
		if err == nil {
			dst, err = appendJSON(dst, field, depth+1)
		}
		return err
	})
	return append(dst, brackets[1]), err
}

// EachValue visits the text of one field in each document of a fetched BSON file.
func EachValue(ctx context.Context, file File, field string, visit func(string)) error {
	return readContent(ctx, "", file, func(content io.Reader) error {
		return readDocuments(content, func(r *record) error {
			if i := slices.Index(r.names, field); i >= 0 {
				visit(r.cells[i].text)
			}
			return nil
		})
	})
}
