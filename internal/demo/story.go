package demo

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/embedded"
)

// story is what the demo prints. It is safe for concurrent use.
type story struct {
	began    time.Time
	changeAt time.Duration
	changed  atomic.Bool

	mu  sync.Mutex
	out io.Writer
	// inFeed reports whether the last line printed was a prediction.
	inFeed      bool
	predictions int
	models      int
}

// clock is the time since the start, as 1:05.
func (s *story) clock() string {
	seconds := int(time.Since(s.began).Seconds())
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// tell prints a paragraph.
func (s *story) tell(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFeed = false
	fmt.Fprintf(s.out, "\n"+format+"\n", args...)
}

func (s *story) introduce(c *config.Config, dashboard string) {
	invitation := ""
	if dashboard != "" {
		invitation = "\nThe dashboard is at " + dashboard + ", with the true graph beside the learned one.\n"
	}
	fmt.Fprintf(s.out, `%s simulated shoppers are searching, viewing and buying. nextwhen reads their events from
Kafka, keeps their histories in Redis, and answers each event with what comes next, and when.
It is not told which events lead to which: it has to learn that, and the rules change after %s.
%s
Kafka is at %s and Redis at %s. From a second terminal, try:

  nextwhen tail --count 3     the predictions, as JSON
  nextwhen status             rates, lag and the live model
  nextwhen theta              the learned graph
  redis-cli -p %d HGETALL 'nextwhen:{model}:theta:checkout'

Here is a sample of the predictions, each beside what happened. A simple baseline, model 0,
answers until the first model is trained. Ctrl-C stops the demo.
`, display.Count(shoppers), display.Seconds(s.changeAt.Seconds()), invitation,
		embedded.Address(c.Embedded.KafkaPort), embedded.Address(c.Embedded.RedisPort), c.Embedded.RedisPort)
}

func (s *story) conclude() {
	s.tell(`The demo made %s and published %s; its data is now deleted.
To try your own events, from a CSV file with a user, a type and a time:

  nextwhen train events.csv -o my.model
  nextwhen predict my.model events.csv --last`, display.Counted(s.predictions, "prediction"), display.Counted(s.models, "model"))
}
