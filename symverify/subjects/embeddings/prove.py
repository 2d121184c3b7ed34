"""Proving the embeddings' laws."""

from symverify.budget import Meter
from symverify.solver.smt import Prover
from symverify.subjects.embeddings.findings import EmbeddingReport
from symverify.subjects.embeddings.geometry import DIMENSION, require_shape
from symverify.subjects.embeddings.laws import LAWS, prove_law
from symverify.subjects.embeddings.terms import terms_of


def prove_embedding_laws(dim: int = DIMENSION, scale: float = 1.0) -> EmbeddingReport:
    """Prove, over the reals, that operations on the embeddings are arithmetic on the numbers."""
    require_shape(dim, scale)
    prover = Prover(Meter())
    claims = [prove_law(name, dim, scale, prover) for name in LAWS]
    settings = {"dim": dim, "scale": scale}
    return EmbeddingReport.of(
        prover, claims, title="the embeddings", settings=settings, terms=terms_of(dim, scale)
    )
