"""What a draft would send and cost. Nothing is sent, and no harness is started."""

from dataclasses import replace

from synapse.config import load_config
from synapse.debate.rehearsal import Estimate, estimate_calls
from synapse.debate.running import snapshot_of
from synapse.models.pool import Pool
from synapse.prepare.draft import Draft


async def estimate(draft: Draft, read_project: bool = True) -> Estimate:
    """Without `read_project` it is instant, and leaves out the passages that briefs would carry."""
    access = draft.access if read_project else replace(draft.access, project=None)
    async with Pool(load_config(access.config)) as pool, snapshot_of(access, draft.settings.options.base) as snapshot:
        found = estimate_calls(draft.briefs(snapshot), pool)
    return replace(found, notes=[*draft.warnings, *draft.notes, *found.notes])
