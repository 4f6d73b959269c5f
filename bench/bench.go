package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/dbtpart/dbtpart/internal/tree"
)

type options struct {
	work, dbtpart string
	rounds        int
	keepDatabase  bool
}

// bench is what the cases share.
type bench struct {
	options
	ctx context.Context
	// scratch holds what no later run needs.
	scratch string
	trees   []string // in scratch
	// database is named after the work folder, since its manifests hold the name.
	database     string
	madeDatabase bool
}

// begin makes the folders and builds dbtpart. Call end, even after an error.
func begin(ctx context.Context, options options) (b *bench, err error) {
	b = &bench{options: options, ctx: ctx}
	if b.work != "" {
		if b.work, err = filepath.Abs(b.work); err != nil {
			return b, err
		}
		if err = os.MkdirAll(b.work, 0o777); err != nil {
			return b, err
		}
	}
	if b.scratch, err = os.MkdirTemp(b.work, "dbtpart-bench-"); err != nil {
		return b, err
	}
	if b.work == "" {
		b.work = b.scratch
	}
	b.database = fmt.Sprintf("dbtpart_bench_%.4x", sha256.Sum256([]byte(b.work)))
	if b.dbtpart != "" {
		b.dbtpart, err = filepath.Abs(b.dbtpart)
		return b, err
	}
	log.Print("building dbtpart")
	b.dbtpart = filepath.Join(b.scratch, "dbtpart")
	// The flags are those of .goreleaser.yml.
	_, err = b.execute(command{env: []string{"CGO_ENABLED=0"}, words: []string{
		"go", "build", "-trimpath", "-tags=timetzdata", "-ldflags=-s -w", "-o", b.dbtpart, "github.com/dbtpart/dbtpart/cmd/dbtpart",
	}})
	return b, err
}

func (b *bench) end() (err error) {
	b.ctx = context.WithoutCancel(b.ctx)
	if b.madeDatabase && b.keepDatabase {
		log.Printf("keeping the database %s", b.database)
	} else if b.madeDatabase {
		err = b.dropDatabase()
	}
	for _, root := range b.trees {
		err = errors.Join(err, emptyTree(root))
	}
	return errors.Join(err, os.RemoveAll(b.scratch))
}

// emptyTree is several times faster than os.RemoveAll, which deletes one file at a time.
func emptyTree(root string) error {
	writer, err := tree.Begin(root)
	if err != nil {
		return err
	}
	return errors.Join(writer.Commit(), writer.Close())
}
