package main

import (
	"fmt"
	"strings"
)

// psql prints bare rows, and stops at the first error.
func psql(database string, words ...string) command {
	return command{words: []string{"psql", "-X", "-q", "-A", "-t", "-v", "ON_ERROR_STOP=1", "-d", database}}.with(words...)
}

// query runs each text in a transaction of its own, and returns the rows.
func (b *bench) query(texts ...string) (string, error) {
	c := psql(b.database)
	for _, text := range texts {
		c = c.with("-c", text)
	}
	rows, err := b.execute(c)
	return strings.TrimSpace(rows), err
}

func (b *bench) exec(texts ...string) error {
	_, err := b.query(texts...)
	return err
}

// freshDatabase makes the benchmark's database anew, and runs the texts in it.
func (b *bench) freshDatabase(texts ...string) error {
	if err := b.dropDatabase(); err != nil {
		return fmt.Errorf("PGHOST, PGPORT, PGUSER and PGPASSWORD must lead to a PostgreSQL server: %w", err)
	}
	if _, err := b.execute(psql("postgres", "-c", "create database "+b.database)); err != nil {
		return err
	}
	b.madeDatabase = true
	return b.exec(append([]string{"create schema raw; create schema analytics"}, texts...)...)
}

func (b *bench) dropDatabase() error {
	_, err := b.execute(psql("postgres", "-c", "drop database if exists "+b.database+" with (force)"))
	return err
}
