package connection

import "errors"

func newBridge(Options) (warehouse, error) {
	return nil, errors.New("connecting through dbt is not available yet")
}
