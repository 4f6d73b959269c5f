package render

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

func (b *builder) namePart(name string, quote bool) string {
	if quote {
		return b.dialect.QuoteName(name)
	}
	return name
}

// schema returns the target's schema as SQL, with its database.
func (b *builder) schema() string {
	schema := b.namePart(b.Target.Schema, b.Target.QuoteSchema)
	if b.Target.Database == "" {
		return schema
	}
	return b.namePart(b.Target.Database, b.Target.QuoteDatabase) + "." + schema
}

func (b *builder) createSchema() string {
	if b.warehouse.oneDatabase {
		return "create schema if not exists " + b.namePart(b.Target.Schema, b.Target.QuoteSchema)
	}
	return "create schema if not exists " + b.schema()
}

// stagingName is unique to the table and the partition, needs no quotes, and has at most 63 bytes.
// The hash makes it unique; the rest is for whoever reads a query log.
func (b *builder) stagingName() string {
	hash := sha256.Sum256([]byte(b.target + "\x00" + b.Partition))
	return "dbtpart_" + plain(b.Target.Identifier, 25) + "_" + plain(b.Partition, 12) + "_" + hex.EncodeToString(hash[:8])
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

// dollarQuoted makes a PostgreSQL string of text, with a tag that does not occur in it.
func dollarQuoted(tag, text string) string {
	delimiter := "$" + tag
	for n := 1; strings.Contains(text, delimiter); n++ {
		delimiter = "$" + tag + strconv.Itoa(n)
	}
	return delimiter + "$" + text + delimiter + "$"
}
