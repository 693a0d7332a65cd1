package ingest

import (
	"encoding/json"
	"errors"
	"fmt"
)

// syntaxError explains invalid JSON, which the fast validator only detects.
func syntaxError(invalid string) error {
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal([]byte(invalid), &struct{}{}), &syntax) {
		return fmt.Errorf("invalid JSON at byte %d: %w", syntax.Offset, syntax)
	}
	return errors.New("invalid JSON")
}
