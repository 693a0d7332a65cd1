package chart_test

import (
	"encoding/xml"
	"math"
	"slices"
	"testing"

	"github.com/nextwhen/nextwhen/internal/chart"
)

func TestNamesAndLabelsStayText(t *testing.T) {
	svg, err := chart.Chart{Series: []chart.Series{
		{Name: "<script>", X: []float64{0, 1}, Y: []float64{0, 1}, Dots: true, Labels: []string{"a&b\x00", ""}},
	}}.SVG()
	if err != nil {
		t.Fatal(err)
	}
	var parsed struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(svg), &parsed); err != nil || !slices.Contains(parsed.Texts, "<script>") || !slices.Contains(parsed.Texts, `a&b\x00`) {
		t.Errorf("the texts are %q, %v", parsed.Texts, err)
	}
}

func TestAValueThatIsNotFiniteIsAnError(t *testing.T) {
	if _, err := (chart.Chart{Series: []chart.Series{{X: []float64{1}, Y: []float64{math.NaN()}, Line: true}}}).SVG(); err == nil {
		t.Error("a NaN was drawn")
	}
}
