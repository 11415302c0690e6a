"""Which CLIs the model name `auto` stands for."""

from synapse.models.cli import CLIS
from synapse.models.pool import Pool


def automatic(pool: Pool) -> list[str]:
    """Those that can run here, apart from one that would pay with a key that merely lies in the environment."""
    usable = [name for name in CLIS if not pool.absent(name)]
    return [name for name in usable if not getattr(pool.find(name)[0], "uses_stray_key", False)]
