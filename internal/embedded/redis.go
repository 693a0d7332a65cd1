package embedded

import (
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"

	"github.com/nextwhen/nextwhen/store"
)

// redisServer is miniredis with two snapshots. Models are saved before the call that
// changes them returns. Histories are saved now and then: the broker has what came since.
type redisServer struct {
	*miniredis.Miniredis
	log                       *slog.Logger
	modelsFile, historiesFile string
	modelPrefix               string
	witnesses                 []string
	expired                   time.Time

	// turn is held by each script or transaction, and while keys are copied, so that a copy holds none in part.
	turn     sync.Mutex
	holder   atomic.Pointer[server.Peer]
	revision string
}

func startRedis(o Options, log *slog.Logger) (*redisServer, int, error) {
	r := &redisServer{
		Miniredis: miniredis.NewMiniRedis(), log: log, expired: time.Now(),
		modelsFile: filepath.Join(o.Dir, "models.snapshot"), historiesFile: filepath.Join(o.Dir, "histories.snapshot"),
	}
	r.modelPrefix, r.witnesses = store.RegistryKeys(o.Namespace)
	if err := errors.Join(loadSnapshot(r.Miniredis, r.modelsFile), loadSnapshot(r.Miniredis, r.historiesFile)); err != nil {
		return nil, 0, err
	}
	r.revision = r.currentRevision()
	if err := r.StartAddr(Address(o.RedisPort)); err != nil {
		return nil, 0, err
	}
	commands := r.Server()
	commands.SetPreHook(func(peer *server.Peer, command string, args ...string) bool {
		if command != "EVALSHA" && command != "EVAL" && command != "EXEC" || r.holder.Load() == peer {
			return false
		}
		r.turn.Lock()
		defer r.turn.Unlock()
		r.holder.Store(peer) // dispatching calls this hook again
		defer r.holder.Store(nil)
		commands.Dispatch(peer, append([]string{command}, args...))
		if revision := r.currentRevision(); revision != r.revision {
			r.revision = revision
			if err := r.saveModels(); err != nil {
				r.log.Error("could not save the models", "error", err)
			}
		}
		return true
	})
	return r, commands.Addr().Port, nil
}

func (r *redisServer) currentRevision() (revision string) {
	for _, key := range r.witnesses {
		value, _ := r.Get(key) // a key that is missing counts as empty
		revision += value + "\n"
	}
	return revision
}

// saveModels must be called within a turn, so that an older copy never replaces a newer.
func (r *redisServer) saveModels() error {
	// A lease must not outlive the process that held it.
	const fleeting = time.Minute
	return saveSnapshot(r.modelsFile, copyKeys(r.Miniredis, func(key string) bool {
		return strings.HasPrefix(key, r.modelPrefix) && (r.TTL(key) == 0 || r.TTL(key) > fleeting)
	}))
}

// expire moves the clock of expiry, which otherwise stands still. It visits every key that has one.
func (r *redisServer) expire() {
	elapsed := time.Since(r.expired)
	r.expired = r.expired.Add(elapsed)
	r.FastForward(elapsed)
}

func (r *redisServer) saveHistories() error {
	r.turn.Lock()
	err := r.saveModels()
	histories := copyKeys(r.Miniredis, func(key string) bool { return !strings.HasPrefix(key, r.modelPrefix) })
	r.turn.Unlock()
	return errors.Join(err, saveSnapshot(r.historiesFile, histories))
}

func (r *redisServer) close() error {
	r.Close()
	return r.saveHistories()
}
