package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
)

// column ties a column's name to a pointer at its field, so that one list serves reading and writing.
type column struct {
	name  string
	field any
}

type columns []column

func (c columns) names() []string {
	names := make([]string, len(c))
	for i, column := range c {
		names[i] = column.name
	}
	return names
}

func (c columns) list() string { return strings.Join(c.names(), ", ") }

func (c columns) fields() []any {
	fields := make([]any, len(c))
	for i, column := range c {
		fields[i] = column.field
	}
	return fields
}

// placeholders gives "$1, $2, ...".
func (c columns) placeholders() string {
	marks := make([]string, len(c))
	for i := range c {
		marks[i] = fmt.Sprintf("$%d", i+1)
	}
	return strings.Join(marks, ", ")
}

// nullable stores the zero time as NULL.
func nullable(t *time.Time) *zeronull.Timestamptz { return (*zeronull.Timestamptz)(t) }

// copyRows writes rows with COPY. Each is copied into one value in turn, so the columns are built once.
func copyRows[T any](ctx context.Context, tx pgx.Tx, table string, rows []T, describe func(*T) columns) error {
	if len(rows) == 0 {
		return nil
	}
	var row T
	described := describe(&row)
	fields := described.fields()
	_, err := tx.CopyFrom(ctx, pgx.Identifier{table}, described.names(), pgx.CopyFromSlice(len(rows), func(i int) ([]any, error) {
		row = rows[i]
		return fields, nil
	}))
	if err != nil {
		return fmt.Errorf("write %s: %w", table, err)
	}
	return nil
}

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// selectRows runs a query whose %s stands for the described columns.
func selectRows[T any](ctx context.Context, db querier, describe func(*T) columns, sql string, args ...any) (all []T, err error) {
	err = eachRow(ctx, db, describe, func(row T) { all = append(all, row) }, sql, args...)
	return all, err
}

func eachRow[T any](ctx context.Context, db querier, describe func(*T) columns, visit func(T), sql string, args ...any) error {
	var row, zero T
	described := describe(&row)
	rows, _ := db.Query(ctx, strings.ReplaceAll(sql, "%s", described.list()), args...) // ForEachRow gives the error
	_, err := pgx.ForEachRow(rows, described.fields(), func() error {
		visit(row)
		row = zero
		return nil
	})
	return err
}

// parameters numbers a query's arguments as it is put together.
type parameters []any

func (p *parameters) add(value any) string {
	*p = append(*p, value)
	return fmt.Sprintf("$%d", len(*p))
}
