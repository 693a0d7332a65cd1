package families_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

func TestTypeWarningNamesThePattern(t *testing.T) {
	for format, pattern := range map[string]string{
		"order_%d": `"order_#"`, "/p/%x7/view": `"/p/#/view"`, "job:%08x-aaaa-4bbb-cccc-dddddddddddd": `"job:#"`,
	} {
		names := make([]string, 256)
		for i := range names {
			names[i] = fmt.Sprintf(format, i)
		}
		if warning := families.TypeWarning(model.NewVocabulary(names, model.MaxTypes-256)); warning != "" {
			t.Errorf("at the limit: %s", warning)
		}
		if warning := families.TypeWarning(model.NewVocabulary(names, model.MaxTypes-255)); !strings.Contains(warning, pattern) || !strings.Contains(warning, "an id") {
			t.Errorf("past the limit, for %s: %s", format, warning)
		}
	}
}
