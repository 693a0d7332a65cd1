package cli_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

// sales has a new user every ten minutes for 30 days, each of whom pays 5. It doubles its pace for the last day.
func sales(t *testing.T) string {
	rows, start := []string{"user,type,time,total,shop"}, time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for minute := 5; minute <= 30*1440; minute += 5 {
		if minute%10 == 0 || minute > 29*1440 {
			rows = append(rows, fmt.Sprintf("u%d,pay,%s,5,s%d", minute, start.Add(time.Duration(minute)*time.Minute).Format(time.RFC3339), minute/10%2))
		}
	}
	return writeTemp(t, "sales.csv", strings.Join(rows, "\n"))
}

func TestAForecastOfFiles(t *testing.T) {
	file := sales(t)
	ask := []string{"forecast", file, "--amount-field", "total", "--within", "1d", "--at", "2026-03-20", "--by", "shop"}
	pay := decode[struct {
		Within []struct {
			Types []struct {
				Type                    string
				Count, P10, P90, Amount float64
			}
		}
	}](t, succeed(t, append(ask, "--json")...)).Within[0].Types[0]
	if pay.Type != "pay" || math.Abs(pay.Count-144) > 1 || math.Abs(pay.Amount-720) > 5 || pay.P10 > 144 || pay.P90 < 144 {
		t.Errorf("got %+v, want 144 that are worth 720", pay)
	}
	mentions(t, succeed(t, ask...), "As of 2026-03-20", "144 events came", "shop s1")
	mentions(t, succeed(t, "forecast", file, "--within", "30d"), "As of 2026-03-31", "are rough")
	refuses(t, 2, "no event has the attribute", "forecast", file, "--by", "country")
	refuses(t, 2, "--model needs files", "forecast", "--model", "shop.model")
	refuses(t, 1, "no events to forecast from before", "forecast", file, "--at", "2020-01-01")
}

func TestABacktestOfTotalsIsBlindToWhatFollows(t *testing.T) {
	ask := []string{"backtest", sales(t), "--amount-field", "total", "--cut", "2026-03-27", "--every", "1d"}
	type scores struct{ Expected, Actual, RMSE, Coverage float64 }
	got := decode[struct {
		Totals []struct {
			Dates int
			Types []struct{ Count, Amount scores }
		}
	}](t, succeed(t, append(ask, "--within", "1d", "--json")...)).Totals[0]
	// Three days are as expected, and the fourth has 144 more.
	count, amount := got.Types[0].Count, got.Types[0].Amount
	if got.Dates != 4 || count.Actual != 5*144 || math.Abs(count.Expected-4*144) > 2 || math.Abs(count.RMSE-72) > 1 || count.Coverage != 0.75 || amount.Actual != 5*count.Actual {
		t.Errorf("got %+v", got)
	}
	mentions(t, succeed(t, append(ask, "--within", "1d")...), "Totals within 1d", "mean amount")
	refuses(t, 1, "cut earlier", append(ask, "--within", "7d")...)
}
