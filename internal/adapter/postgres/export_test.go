package postgres

import (
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dbtpart/dbtpart/internal/conn"
)

// Login is what a driver has read from its profile.
type Login struct {
	Config  *pgconn.Config
	Retries int
}

func LoginOf(d conn.Driver) *Login { return &Login{d.(*driver).config, d.(*driver).retries} }
