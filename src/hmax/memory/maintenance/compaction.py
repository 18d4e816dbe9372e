"""Move a large memory to compact features and fewer parts."""

from itertools import chain

from hmax.association.ridge.block_pca import BlockPCA
from hmax.cortex.parts.dictionary import KINDS
from hmax.memory.parts.imprint import strongest
from hmax.memory.session import Session
from hmax.memory.storage.arrays import ArrayStore, write_vectors


def compact_if_large(session: Session) -> None:
    """Past the exact limit, learn a projection and replace every example's features."""
    with session.reading() as before:
        store, extractor = before.store, before.extractor()
        if before.projection() or not extractor.readout.COMPACT:
            return
        if store.count() <= extractor.settings.exact_limit:
            return
        before.drop_readout()
        projection = BlockPCA.fit(before.examples(), extractor.setup)
    with session.writing() as now:
        if now.version.vectors != before.version.vectors:  # another writer came first
            return
        examples = now.examples()
        compact = chain.from_iterable(map(projection.apply, examples.batches()))
        for example_id, features in zip(examples.ids.tolist(), compact, strict=True):
            write_vectors(store, example_id, {"features": features})
            if extractor.parts is not None:
                parts = {kind: next(store.vectors([example_id], kind)) for kind in KINDS}
                store.set_vectors(example_id, strongest(parts))
        ArrayStore(store, "projection").save(projection.state())
        now.vectors_changed()
