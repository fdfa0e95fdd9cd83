package swarm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"contenox/internal/forge"
	"contenox/internal/git"
	"contenox/internal/mission"
	"contenox/internal/publish"
	"contenox/internal/store"
)

// settle takes one branch from staging to its verdict. Once fetched it is known
// only by its commit, so nothing that happens in staging changes what is pushed.
func (r *round) settle(ctx context.Context, branch string, v *store.Verdict) error {
	if err := r.judgeName(branch); err != nil {
		return err
	}
	tip, err := r.fetch(ctx, branch)
	if err != nil {
		return err
	}
	v.Commit = tip.ID
	switch outcome := publish.Outcome(tip); outcome {
	case mission.Landed, "":
	case mission.Open:
		v.Outcome, v.Reason = Waiting, "its mission has not landed"
		return nil
	default:
		return refuse("its mission ended %s, so the work is unfinished", outcome)
	}
	request, err := r.forge.Find(ctx, branch)
	if err != nil {
		return err
	}
	if request != nil && (request.State != forge.Opened || strings.Contains(request.Body, stamp(tip.ID))) {
		standing(v, request, "its request has this commit already, so it was not judged again")
		return nil
	}
	if merged, err := r.repo.Precedes(ctx, tip.ID, r.base); merged || err != nil {
		v.Outcome, v.Reason = Merged, "the base has all of its commits"
		return err
	}

	pushed := ""
	if request != nil {
		if pushed, err = r.fetchPushed(ctx, branch); err != nil {
			return err
		}
		onTop, err := r.repo.Precedes(ctx, pushed, tip.ID)
		if err != nil {
			return err
		}
		included, err := r.repo.Precedes(ctx, tip.ID, pushed)
		switch {
		case err != nil:
			return err
		case included && (!onTop || publish.Outcome(tip) == "" || len(tip.Parents) != 1):
			standing(v, request, "its request has this commit already, so it was not judged again")
			return nil
		case !onTop:
			if tip, err = r.putOnTop(ctx, branch, tip, pushed, request); err != nil {
				return err
			}
			v.Commit = tip.ID
		}
	}

	d := description{tip: tip, base: r.baseName}
	if d.addition, err = r.judgeBranch(ctx, tip, pushed); err != nil {
		return err
	}
	if d.accounts, err = publish.Accounts(ctx, r.repo, d.fork, tip.ID); err != nil {
		return err
	}
	// Edits to tests that the forge has already were a person's, or have been let through.
	if d.checks, err = r.check(ctx, branch, cmp.Or(pushed, d.fork), tip.ID); err != nil {
		return err
	}
	if d.review, err = r.review(ctx, branch, d); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	if now, err := r.staging.Refs(ctx, "refs/heads/"+branch); err != nil || now["refs/heads/"+branch] != tip.ID {
		v.Outcome, v.Reason = Moved, "the branch moved while it was judged, and is judged afresh next round"
		return err
	}
	proposal := forge.Proposal{Branch: branch, Base: r.baseName, Title: d.title(), Body: r.redact(d.String())}
	if request != nil {
		proposal.Title = request.PlainTitle() // which a person may have improved
	}
	request, err = r.proposer.Propose(ctx, tip.ID, proposal)
	if errors.Is(err, publish.ErrDiverged) && pushed != "" {
		v.Outcome, v.Reason = Moved, "a person pushed to the request while it was judged, so it is judged afresh next round"
		return nil
	} else if errors.Is(err, publish.ErrDiverged) {
		return refuse("%s", err)
	} else if err == nil {
		standing(v, request, "it met every rule")
	}
	return err
}

func (r *round) fetch(ctx context.Context, branch string) (tip git.Commit, err error) {
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	id, err := r.staging.Fetch(ctx, "refs/heads/"+branch, "candidate")
	if errors.Is(err, git.ErrMalformed) {
		return tip, refuse("%s", err)
	} else if err != nil {
		return tip, err
	}
	// Its message is read whole, so its size comes first.
	err = r.repo.Objects(ctx, func(read git.ReadObject) error {
		_, err := read(id, maxFile)
		return err
	})
	if errors.Is(err, git.ErrTooLarge) {
		return tip, refuse("its last commit's message is larger than the limit of %d MiB", maxFile>>20)
	} else if err != nil {
		return tip, err
	}
	tip, err = r.repo.ReadCommit(ctx, id)
	if err == nil && tip.ID != id {
		err = refuse("the branch does not name a commit")
	}
	return tip, err
}

// readingLimit stops a tree that was made to take for ever to walk.
const readingLimit = 2 * time.Minute

// fetchPushed returns the forge's commit for a branch.
func (r *round) fetchPushed(ctx context.Context, branch string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	return r.remote.Fetch(ctx, "refs/heads/"+branch, "pushed")
}

// standing gives the verdict that follows from a request at the forge.
func standing(v *store.Verdict, request *forge.Request, ifOpen string) {
	v.URL, v.Outcome, v.Reason = request.URL, Proposed, ifOpen
	if request.State != forge.Opened {
		v.Outcome, v.Reason = string(request.State), fmt.Sprintf("its request is %s, and is left so", request.State)
	}
}
