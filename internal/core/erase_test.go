package core

import (
	"strings"
	"testing"
	"time"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/internal/core/artifact"
	"github.com/pcgateway/pcgateway/replay"
)

// store keeps a conversation of ann's with one block.
func (f *fixture) store(id string, block replay.Block) {
	block.Anchor = canonical.Anchor{1}
	row := replay.Conversation{Stamp: replay.Stamp{}.Next(), State: replay.Ready, Blocks: 1, Bytes: len(block.Content), Expires: time.Now().Add(time.Hour)}
	f.ok(f.Commit(f.owner, f.ann, id, replay.Change{To: row, Put: &block}))
}

// Stored blocks are encrypted, so the database's bytes would show nothing either way.
func TestErasingOverwritesTheStoredBlocksOfEveryDeployment(t *testing.T) {
	f := newFixture(t)
	secret := f.remember(f.team, "The bastion opens with quince.")
	f.remember(f.home, "Releases ship on Tuesdays.")
	deployments := []string{"one", "two"}
	for _, f.cfg.Gateway.Deployment = range deployments {
		f.restart()
		f.store("quoting", f.block("What opens the bastion?"))
		f.store("other", f.block("When do releases ship?"))
	}

	erased, err := f.EraseEntry(f.owner, artifact.EraseRequest{VersionsRequest: artifact.VersionsRequest{In: secret.In, Entry: secret.Citation.EntryID}})
	if f.ok(err); erased.Blocks != 2 {
		t.Errorf("%d blocks were overwritten", erased.Blocks)
	}
	for _, f.cfg.Gateway.Deployment = range deployments {
		f.restart()
		quoting, err := f.Load(f.owner, f.ann, "quoting")
		f.ok(err)
		other, err := f.Load(f.owner, f.ann, "other")
		f.ok(err)
		if quoting.Blocks[0].Content != artifact.ErasedText || !strings.Contains(other.Blocks[0].Content, "Tuesdays") {
			t.Errorf("the blocks are %q and %q", quoting.Blocks[0].Content, other.Blocks[0].Content)
		}
	}
}

// A new branch is stored with the blocks that Load returns.
func TestErasingOverwritesTheBlocksInMemory(t *testing.T) {
	f := newFixture(t)
	secret := f.remember(f.team, "The bastion opens with quince.")
	f.store("quoting", f.block("What opens the bastion?"))
	_, err := f.EraseEntry(f.owner, artifact.EraseRequest{VersionsRequest: artifact.VersionsRequest{In: secret.In, Entry: secret.Citation.EntryID}})
	f.ok(err)
	quoting, err := f.Load(f.owner, f.ann, "quoting")
	if f.ok(err); quoting.Blocks[0].Content != artifact.ErasedText {
		t.Errorf("the block is %q", quoting.Blocks[0].Content)
	}
}

// Another node may still have the block in memory, and fork a conversation from it.
func TestAnErasedBlockIsNotStoredAgain(t *testing.T) {
	f := newFixture(t)
	secret := f.remember(f.team, "The bastion opens with quince.")
	f.remember(f.home, "Releases ship on Tuesdays.")
	blocks := []replay.Block{f.block("What opens the bastion?"), f.block("When do releases ship?")}
	blocks[1].Anchor = canonical.Anchor{1}
	_, err := f.EraseEntry(f.owner, artifact.EraseRequest{VersionsRequest: artifact.VersionsRequest{In: secret.In, Entry: secret.Citation.EntryID}})
	f.ok(err)
	row := replay.Conversation{Stamp: replay.Stamp{}.Next(), State: replay.Ready, Blocks: 2, Expires: time.Now().Add(time.Hour)}
	f.ok(f.Commit(f.owner, f.ann, "fork", replay.Change{To: row, Restore: blocks}))
	fork, err := f.Load(f.owner, f.ann, "fork")
	if f.ok(err); fork.Blocks[0].Content != artifact.ErasedText || fork.Blocks[1].Content != blocks[1].Content {
		t.Errorf("the blocks are %q and %q", fork.Blocks[0].Content, fork.Blocks[1].Content)
	}
}
