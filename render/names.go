package render

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// SchemaSQL returns the target's schema, with its database.
func (b *Builder) SchemaSQL() string {
	return b.Spec.PartsSQL(b.Target, warehouse.Database, warehouse.Schema)
}

// CreateSchema returns a statement that creates the target's schema, if it is missing.
func (b *Builder) CreateSchema() string {
	if b.writer.BareSchemaName {
		return "create schema if not exists " + b.Spec.PartsSQL(b.Target, warehouse.Schema, warehouse.Schema)
	}
	return "create schema if not exists " + b.SchemaSQL()
}

// StagingName is unique to the table and the partition, needs no quotes, and has at most 63 bytes.
// The hash makes it unique; the rest is for whoever reads a query log.
func (b *Builder) StagingName() string {
	hash := sha256.Sum256([]byte(b.Table + "\x00" + b.Partition))
	return "dbtpart_" + plain(b.Target.Name(), 25) + "_" + plain(b.Partition, 12) + "_" + hex.EncodeToString(hash[:8])
}

// plain keeps the first few ASCII letters, digits and underscores of a name, in lower case.
func plain(name string, limit int) string {
	name = strings.Map(func(r rune) rune {
		if r == '_' || 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(name))
	return name[:min(len(name), limit)]
}
