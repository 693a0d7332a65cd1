package online

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/store"
)

// ErrNoModel says that no version has been published yet.
var ErrNoModel = errors.New("no model has been trained yet")

// VersionInfo describes a stored version.
type VersionInfo struct {
	Version int `json:"version"`
	// Live and Pinned are its state now. Served reports that it is live, or once was.
	Live    bool      `json:"live"`
	Pinned  bool      `json:"pinned"`
	Served  bool      `json:"served"`
	Created time.Time `json:"created"`
	Family  string    `json:"family"`
	// Types counts those that it models; Edges, the active ones of its graph; Events, those that it learned from.
	Types  int `json:"types"`
	Edges  int `json:"edges"`
	Events int `json:"events"`
	// Undated reports that it learned from times with no calendar. It is nil where an earlier release stored the version.
	Undated *bool `json:"undated,omitempty"`
	// Choice, if not empty, says why its family was chosen.
	Choice string `json:"choice,omitempty"`
	// Warning, if not empty, says what looks wrong with its types.
	Warning string `json:"warning,omitempty"`
	// Run made the version. It is nil for one that was imported.
	Run *Run `json:"run,omitempty"`
}

// storedInfo is what the registry keeps beside a model file.
type storedInfo struct {
	VersionInfo
	Slicing Slicing `json:"slicing"`
}

// newVersion prepares a model for the registry.
func newVersion(number int, snapshot *families.Snapshot, file []byte, run *Run, slicing Slicing) (*store.Version, error) {
	graph, active := graphRows(snapshot)
	info, err := json.Marshal(storedInfo{Slicing: slicing, VersionInfo: VersionInfo{
		Version: number, Created: time.Now().UTC(), Family: snapshot.Model.Family(), Run: run, Undated: new(snapshot.Model.Domain().Undated),
		Types: snapshot.Model.Domain().Vocabulary.Shown(), Edges: active, Events: snapshot.Origin.Events,
		Choice: snapshot.Origin.Choice, Warning: families.TypeWarning(snapshot.Model.Domain().Vocabulary),
	}})
	return &store.Version{Number: number, File: file, Graph: graph, Info: info}, err
}

func graphRows(s *families.Snapshot) (rows store.Graph, active int) {
	graph, vocabulary := s.Model.Graph(), s.Model.Domain().Vocabulary
	if graph == nil {
		return rows, 0
	}
	rows.Kind = string(graph.Kind())
	for effect := range vocabulary.Shown() {
		rows.Types = append(rows.Types, vocabulary.Name(effect))
		for _, t := range s.Triggers.Into(effect) {
			rows.Triggers = append(rows.Triggers, store.Trigger{Cause: t.Cause, Effect: effect, Offspring: float32(t.Offspring), Delay: float32(t.Delay)})
		}
		for _, e := range graph.Causes(effect) {
			if e.Cause < vocabulary.Shown() {
				if rows.Edges = append(rows.Edges, store.Edge{Cause: e.Cause, Effect: effect, Theta: float32(e.Theta)}); e.Active {
					active++
				}
			}
		}
	}
	return rows, active
}

func storedInfos(ctx context.Context, s *store.Store) ([]storedInfo, error) {
	state, err := s.Registry(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := s.Versions(ctx)
	if err != nil {
		return nil, err
	}
	infos := make([]storedInfo, len(listed))
	for i, v := range listed {
		info := &infos[i]
		// A damaged account must not hide the version, nor stop the run that replaces it.
		if json.Unmarshal(v.Info, info) != nil {
			*info = storedInfo{VersionInfo: VersionInfo{Family: "unknown"}}
		}
		info.Version, info.Served, info.Live = v.Number, v.Served, v.Number == state.Live
		info.Pinned = info.Live && state.Pinned
	}
	return infos, nil
}

// Versions describes the kept versions, newest first.
func Versions(ctx context.Context, s *store.Store) ([]VersionInfo, error) {
	infos, err := storedInfos(ctx, s)
	versions := make([]VersionInfo, 0, len(infos))
	for _, info := range slices.Backward(infos) {
		versions = append(versions, info.VersionInfo)
	}
	return versions, err
}

// Describe returns a kept version's description; 0 means the live one.
func Describe(ctx context.Context, s *store.Store, version int) (VersionInfo, error) {
	versions, err := Versions(ctx, s)
	if err != nil {
		return VersionInfo{}, err
	}
	if at := slices.IndexFunc(versions, func(v VersionInfo) bool { return v.Version == version || version == 0 && v.Live }); at >= 0 {
		return versions[at], nil
	}
	if version == 0 {
		return VersionInfo{}, ErrNoModel
	}
	return VersionInfo{}, fmt.Errorf("%w: %d", store.ErrNoVersion, version)
}

// Load returns a kept version's model and its number; 0 means the live one.
func Load(ctx context.Context, s *store.Store, version int) (*families.Snapshot, int, error) {
	info, err := Describe(ctx, s, version)
	if err != nil {
		return nil, 0, err
	}
	stored, err := s.Version(ctx, info.Version)
	if err != nil {
		return nil, 0, err
	}
	snapshot, err := families.Decode(stored.File)
	if err != nil {
		return nil, 0, fmt.Errorf("%w %d: %w", store.ErrDamagedVersion, info.Version, err)
	}
	return snapshot, info.Version, nil
}

// Promote makes a kept version live; 0 means the newest. If a version was pinned, the pin moves to this one.
func Promote(ctx context.Context, s *store.Store, version int) (VersionInfo, error) {
	return serve(ctx, s, func(state store.Registry) (int, bool, error) {
		if version == 0 {
			return state.Newest, state.Pinned, nil
		}
		return version, state.Pinned, nil
	})
}

// Pin makes a kept version live, and keeps it so until Unpin or Promote; 0 means the live one.
func Pin(ctx context.Context, s *store.Store, version int) (VersionInfo, error) {
	return serve(ctx, s, func(state store.Registry) (int, bool, error) {
		if version == 0 {
			return state.Live, true, nil
		}
		return version, true, nil
	})
}

// Rollback pins a kept version; 0 means the newest one, older than the live one, that has served.
func Rollback(ctx context.Context, s *store.Store, version int) (VersionInfo, error) {
	if version != 0 {
		return Pin(ctx, s, version)
	}
	return serve(ctx, s, func(state store.Registry) (int, bool, error) {
		versions, err := Versions(ctx, s)
		if err != nil || state.Live == 0 {
			return 0, false, err
		}
		for _, v := range versions {
			if v.Served && v.Version < state.Live {
				return v.Version, true, nil
			}
		}
		return 0, false, fmt.Errorf("no version that served before version %d is kept", state.Live)
	})
}

// Unpin lets the next run that passes the gate replace the live version.
func Unpin(ctx context.Context, s *store.Store) (VersionInfo, error) {
	var live int
	err := s.Update(ctx, "", func(state store.Registry) (store.Change, error) {
		live = state.Live
		return store.Change{Live: live}, nil
	})
	if err != nil {
		return VersionInfo{}, err
	}
	return Describe(ctx, s, live)
}

// serve makes the chosen version live, once its file has proved sound and fit for the stream.
func serve(ctx context.Context, s *store.Store, choose func(store.Registry) (version int, pinned bool, err error)) (VersionInfo, error) {
	var change store.Change
	err := s.Update(ctx, "", func(state store.Registry) (_ store.Change, err error) {
		if change.Live, change.Pinned, err = choose(state); err != nil {
			return change, err
		}
		snapshot, version, err := Load(ctx, s, change.Live)
		if err != nil {
			return change, err
		}
		return change, CheckTimes(ctx, s, fmt.Sprintf("version %d learned from", version), snapshot.Model.Domain().Undated)
	})
	if err != nil {
		return VersionInfo{}, err
	}
	return Describe(ctx, s, change.Live)
}

// ImportMode says what becomes of an imported model.
type ImportMode int

// The modes of Import.
const (
	// ImportLive makes it live unless a version is pinned, as a run would.
	ImportLive ImportMode = iota
	// ImportPinned makes it live, and pins it.
	ImportPinned
	// ImportWaiting only stores it.
	ImportWaiting
)

// Import stores a model as a new version. It does not face the gate.
func Import(ctx context.Context, s *store.Store, snapshot *families.Snapshot, mode ImportMode) (VersionInfo, error) {
	if err := CheckTimes(ctx, s, "the model learned from", snapshot.Model.Domain().Undated); err != nil {
		return VersionInfo{}, err
	}
	file, err := snapshot.Encode()
	if err != nil {
		return VersionInfo{}, err
	}
	var number int
	err = s.Update(ctx, "", func(state store.Registry) (change store.Change, err error) {
		change, number = state.Keep(), state.Newest+1
		if mode == ImportPinned || mode == ImportLive && !state.Pinned {
			change = store.Change{Live: number, Pinned: mode == ImportPinned}
		}
		change.Add, err = newVersion(number, snapshot, file, nil, Slicing{})
		return change, err
	})
	if err != nil {
		return VersionInfo{}, err
	}
	return Describe(ctx, s, number)
}
