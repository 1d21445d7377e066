package files

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/quern-dev/quern/dialects"
	"github.com/quern-dev/quern/dialects/types"
	"github.com/quern-dev/quern/runner/warehouse"
	"github.com/quern-dev/quern/runner/warehouse/base"
	"github.com/quern-dev/quern/runner/warehouse/duckdb"
)

// parquetFile is a Parquet file open in an embedded database. Its rows count as lines, from 1.
type parquetFile struct {
	session warehouse.Session
	// literal is the file's path as SQL.
	literal string
	columns []types.Column
	query   string
}

// parquetReader opens an embedded database for the first Parquet file, and keeps it for the next. Starting one takes longer than reading a small file.
type parquetReader struct{ session warehouse.Session }

// release closes the database, which the next file opens again.
func (r *parquetReader) release() {
	if r.session != nil {
		_ = r.session.Close() // it holds nothing
		r.session = nil
	}
}

var (
	wildcards  = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")
	nestedType = regexp.MustCompile(`^(STRUCT|MAP|UNION|VARIANT)|\]$`)
)

// with hands a file to use and, unless that returns errStopped, proves that the content was the expected one.
func (r *parquetReader) with(ctx context.Context, dir string, file File, use func(*parquetFile) error) error {
	return withSeekable(ctx, dir, file, func(name string) error { return r.open(ctx, name, use) })
}

func (r *parquetReader) open(ctx context.Context, name string, use func(*parquetFile) error) (err error) {
	if r.session == nil {
		r.session, err = duckdb.Connect(ctx, warehouse.Config{URL: "duckdb::memory:"})
		if err != nil {
			return err
		}
	}
	f := &parquetFile{session: r.session, literal: dialects.StandardTextLiteral(wildcards.Replace(name))}
	from := " FROM read_parquet(" + f.literal + ", hive_partitioning = false)"
	f.columns, err = r.session.Describe(ctx, "SELECT *"+from)
	if err != nil {
		return fmt.Errorf("not a readable Parquet file: %w", err)
	}
	values := make([]string, len(f.columns))
	for i := range f.columns {
		column := &f.columns[i]
		values[i] = base.Quote(column.Name)
		switch {
		case column.Type.Kind != types.Other:
		case nestedType.MatchString(column.Type.Native):
			values[i], column.Type = "to_json("+values[i]+")", types.Of(types.JSON)
		default:
			values[i], column.Type = "CAST("+values[i]+" AS VARCHAR)", types.Of(types.Text)
		}
	}
	f.query = "SELECT " + strings.Join(values, ", ") + from
	return use(f)
}

func (f *parquetFile) names() []string {
	names := make([]string, len(f.columns))
	for i, column := range f.columns {
		names[i] = cleanName(column.Name)
	}
	return names
}

func (f *parquetFile) read(ctx context.Context, visit func(*record) error) error {
	current := record{names: f.names(), cells: make([]cell, len(f.columns))}
	return f.session.Query(ctx, f.query, func(_ []types.Column, rows types.Stream) error {
		for row, err := range rows {
			if err != nil {
				return err
			}
			current.line++
			for i, value := range row {
				switch {
				case !value.Valid:
					current.cells[i] = cell{}
				case f.columns[i].Type.Kind == types.Text:
					current.cells[i] = cell{value.Text, untyped}
				case f.columns[i].Type.Kind == types.JSON:
					current.cells[i] = cell{quoteNonFinite(value.Text), canonical}
				default:
					current.cells[i] = cell{value.Text, canonical}
				}
			}
			if err := visit(&current); err != nil {
				return err
			}
		}
		return nil
	})
}

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|-?NaN`)

// quoteNonFinite makes strings of the floats that DuckDB writes bare, though JSON has no such numbers.
func quoteNonFinite(json string) string {
	if !strings.Contains(json, "NaN") && !strings.Contains(json, "Infinity") {
		return json
	}
	return stringOrNonFinite.ReplaceAllStringFunc(json, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return `"` + strings.Replace(token, "-NaN", "NaN", 1) + `"`
	})
}

func (s surveyor) surveyParquet(ctx context.Context, found *survey) error {
	return s.parquet.with(ctx, s.dir, found.file, func(f *parquetFile) error {
		if err := s.refuseWideDecimals(ctx, f); err != nil {
			return err
		}
		s.addProfiles(found, f.names())
		seen := map[string]bool{}
		for i, p := range found.profiles {
			if seen[nameKey(p.name)] {
				return fmt.Errorf("the file has the column %s twice", quote(p.name))
			}
			seen[nameKey(p.name)] = true
			// Text that is declared to be something else has a spelling to find, as in CSV.
			if p.declared == nil || f.columns[i].Type.Kind != types.Text {
				p.stored, p.possible = new(f.columns[i].Type), words
			}
		}
		return f.read(ctx, func(r *record) error {
			s.observe(found, r)
			for i, p := range found.profiles {
				// Nanoseconds and years past 9999 survive only as text.
				if p.stored != nil && r.cells[i].kind != absent && (p.stored.Kind.IsMoment() || p.stored.Kind == types.Time) {
					if _, ok := parseMoment(r.cells[i].text, 0); !ok {
						p.stored.Kind = types.Text
					}
				}
			}
			return nil
		})
	})
}

// refuseWideDecimals reports a decimal of more than 38 digits, which DuckDB would read as a float.
func (s surveyor) refuseWideDecimals(ctx context.Context, f *parquetFile) error {
	mayHaveOne := func(column types.Column) bool {
		return column.Type.Kind == types.Float || column.Type.Kind == types.JSON
	}
	if !slices.ContainsFunc(f.columns, mayHaveOne) {
		return nil
	}
	query := fmt.Sprintf(`SELECT name FROM parquet_schema(%s) WHERE "precision" > %d`, f.literal, types.MaxPrecision)
	return f.session.Query(ctx, query, func(_ []types.Column, rows types.Stream) error {
		for row, err := range rows {
			if err != nil {
				return err
			}
			if declared := s.declared[nameKey(row[0].Text)]; declared == nil || declared.Kind != types.Float {
				return fmt.Errorf("column %q has more than %d digits; round it with `types: {%[1]s: float}`", row[0].Text, types.MaxPrecision)
			}
		}
		return nil
	})
}
