package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// keptVersions and keptRuns bound the registry. The live version is never dropped.
	keptVersions, keptRuns = 20, 200
	// registryFormat is the version of the registry's keys and of all the JSON in them.
	registryFormat = 1
)

// The ways in which a version cannot be had.
var (
	ErrNoVersion      = errors.New("no such version is kept")
	ErrDamagedVersion = errors.New("cannot use version")
)

// Registry is the state of the model registry.
type Registry struct {
	// Live is the version that serves, and Newest the last one stored; 0 is none.
	Live   int  `json:"live"`
	Newest int  `json:"newest"`
	Pinned bool `json:"pinned"`
	// Revision rises with every change of the above.
	Revision int64 `json:"revision"`
}

// Version is a stored model.
type Version struct {
	Number int    `json:"number"`
	File   []byte `json:"file"`
	Graph  Graph  `json:"graph"`
	// Info is the learner's account of it.
	Info json.RawMessage `json:"info"`
}

// Change is what one Update does.
type Change struct {
	// Add, if not nil, is stored under its Number.
	Add *Version
	// Live and Pinned are the new state.
	Live   int
	Pinned bool
	// Run, if not nil, is added to the record of runs, and ends the requests in Answered.
	Run      json.RawMessage
	Answered []string

	// restored, if not zero, is the state that this change puts back.
	restored Registry
}

// Keep returns the change that changes nothing.
func (r Registry) Keep() Change { return Change{Live: r.Live, Pinned: r.Pinned} }

func (s *Store) versionKey(name string, version int) string {
	return s.modelKey(name + ":" + strconv.Itoa(version))
}

// Registry returns the registry's state.
func (s *Store) Registry(ctx context.Context) (Registry, error) { return s.registry(ctx, s.client) }

func (s *Store) registry(ctx context.Context, client redis.Cmdable) (Registry, error) {
	names := []string{"format", "current", "newest", "pinned", "revision"}
	keys, numbers := make([]string, len(names)), make([]int64, len(names))
	for i, name := range names {
		keys[i] = s.modelKey(name)
	}
	values, err := client.MGet(ctx, keys...).Result()
	for i, value := range values {
		if text, set := value.(string); set && err == nil {
			numbers[i], err = strconv.ParseInt(text, 10, 64)
		}
	}
	if err != nil {
		return Registry{}, fmt.Errorf("read the model registry: %w", err)
	}
	if numbers[0] > registryFormat {
		return Registry{}, fmt.Errorf("the model registry has format %d, and this nextwhen reads format %d: upgrade it", numbers[0], registryFormat)
	}
	return Registry{Live: int(numbers[1]), Newest: int(numbers[2]), Pinned: numbers[3] != 0, Revision: numbers[4]}, nil
}

// Version returns a stored model, or an error that wraps ErrNoVersion.
func (s *Store) Version(ctx context.Context, number int) (*Version, error) {
	return s.version(ctx, s.client, number)
}

func (s *Store) version(ctx context.Context, client redis.Cmdable, number int) (*Version, error) {
	values, err := client.MGet(ctx, s.versionKey("file", number), s.versionKey("graph", number), s.versionKey("info", number)).Result()
	if err != nil {
		return nil, fmt.Errorf("read version %d: %w", number, err)
	}
	file, _ := values[0].(string)
	graph, _ := values[1].(string)
	info, stored := values[2].(string)
	if !stored {
		return nil, fmt.Errorf("%w: %d", ErrNoVersion, number)
	}
	v := &Version{Number: number, File: []byte(file), Info: json.RawMessage(info)}
	if err := json.Unmarshal([]byte(graph), &v.Graph); err != nil {
		return nil, fmt.Errorf("%w %d: its graph is damaged: %w", ErrDamagedVersion, number, err)
	}
	return v, nil
}

// Listed is a version without its model.
type Listed struct {
	Number int
	Info   json.RawMessage
	// Served reports that it is live, or once was.
	Served bool
}

// Versions returns the kept versions, oldest first.
func (s *Store) Versions(ctx context.Context) ([]Listed, error) {
	listed, err := s.kept(ctx, s.client)
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	keys := make([]string, len(listed))
	for i := range listed {
		keys[i] = s.versionKey("info", listed[i].Number)
	}
	infos, err := s.client.MGet(ctx, keys...).Result()
	if err != nil {
		return nil, fmt.Errorf("list the versions: %w", err)
	}
	for i := range listed {
		info, _ := infos[i].(string)
		listed[i].Info = json.RawMessage(info)
	}
	return slices.DeleteFunc(listed, func(l Listed) bool { return len(l.Info) == 0 }), nil
}

func (s *Store) kept(ctx context.Context, client redis.Cmdable) ([]Listed, error) {
	served, err := client.HGetAll(ctx, s.modelKey("versions")).Result()
	listed := make([]Listed, len(served))
	for i, field := range slices.Collect(maps.Keys(served)) {
		if listed[i].Served = served[field] == "served"; err == nil {
			listed[i].Number, err = strconv.Atoi(field)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("list the versions: %w", err)
	}
	slices.SortFunc(listed, func(a, b Listed) int { return a.Number - b.Number })
	return listed, nil
}

// Update changes the registry in one step: weights, θ, pin and record together
// or not at all. decide is called again if another change comes between. A
// learner gives its lease, and gets ErrLeaseLost once another has taken over;
// an operator gives none.
func (s *Store) Update(ctx context.Context, lease Lease, decide func(Registry) (Change, error)) error {
	attempt := func(tx *redis.Tx) error {
		if err := s.checkFence(ctx, tx, lease); err != nil {
			return err
		}
		state, err := s.registry(ctx, tx)
		if err != nil {
			return err
		}
		change, err := decide(state)
		if err != nil {
			return err
		}
		_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error { return s.queueChange(ctx, tx, pipe, state, change) })
		return err
	}
	for {
		if err := s.client.Watch(ctx, attempt, s.modelKey("revision"), s.modelKey("fence")); !errors.Is(err, redis.TxFailedErr) {
			return err
		}
	}
}

// queueChange reads through tx, and queues its writes on pipe.
func (s *Store) queueChange(ctx context.Context, tx *redis.Tx, pipe redis.Pipeliner, state Registry, c Change) error {
	pipe.Set(ctx, s.modelKey("format"), registryFormat, 0)
	if c.Run != nil {
		s.queueRun(ctx, pipe, c.Run, c.Answered)
	}
	if c.Add == nil && c.Live == state.Live && c.Pinned == state.Pinned {
		return nil
	}
	if c.Add != nil {
		if err := s.queueVersion(ctx, tx, pipe, c); err != nil {
			return err
		}
		pipe.Set(ctx, s.modelKey("newest"), max(state.Newest, c.Add.Number, c.restored.Newest), 0)
	}
	if live := c.Add; c.Live != state.Live || live != nil && live.Number == c.Live {
		if live == nil || live.Number != c.Live {
			var err error
			if live, err = s.version(ctx, tx, c.Live); err != nil {
				return err
			}
		}
		if err := s.queueTheta(ctx, tx, pipe, live.Graph); err != nil {
			return err
		}
		pipe.Set(ctx, s.modelKey("current"), c.Live, 0)
		pipe.HSet(ctx, s.modelKey("versions"), c.Live, "served")
	}
	pipe.Set(ctx, s.modelKey("pinned"), c.Pinned, 0)
	// The clock keeps a revision from being used twice, even if Redis loses the latest ones.
	revision := max(state.Revision+1, time.Now().UnixMicro())
	if c.restored.Revision != 0 {
		revision = c.restored.Revision
	}
	pipe.Set(ctx, s.modelKey("revision"), revision, 0)
	return nil
}

func (s *Store) queueVersion(ctx context.Context, tx *redis.Tx, pipe redis.Pipeliner, c Change) error {
	graph, err := json.Marshal(c.Add.Graph)
	if err != nil {
		return fmt.Errorf("encode the graph: %w", err)
	}
	older, err := s.kept(ctx, tx)
	if err != nil {
		return err
	}
	extra := len(older) + 1 - keptVersions
	for _, v := range older {
		if extra > 0 && v.Number != c.Live {
			pipe.Del(ctx, s.versionKey("file", v.Number), s.versionKey("graph", v.Number), s.versionKey("info", v.Number), s.versionKey("quality", v.Number))
			pipe.HDel(ctx, s.modelKey("versions"), strconv.Itoa(v.Number))
			extra--
		}
	}
	number := c.Add.Number
	pipe.MSet(ctx, s.versionKey("file", number), c.Add.File, s.versionKey("graph", number), graph, s.versionKey("info", number), []byte(c.Add.Info))
	pipe.HSet(ctx, s.modelKey("versions"), number, "stored")
	return nil
}
