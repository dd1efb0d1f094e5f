"""Copies into `--out-dir` what `shrink` does not work on."""

import filecmp
import os
from pathlib import Path

from kquant.batch.outcome import FileError, message_of
from kquant.batch.output.existing import ExistingFiles
from kquant.batch.planning.naming import mirrored
from kquant.batch.planning.plan import Plan
from kquant.batch.planning.tree import Other
from kquant.runtime.files import copy_atomically


def copy_as_it_is(other: Other, plan: Plan, existing: ExistingFiles) -> None:
    """Makes the copy, under the plan's rules for files that exist, or raises `FileError`."""
    path = os.path.join(plan.placement.out_dir or "", mirrored(other.path, plan.root))
    try:
        if _is_copy(path, other):
            return
        if os.path.lexists(path):
            existing.may_replace(path, None, renew=False)
        if plan.placement.dry_run:
            return
        if other.link is None and os.path.isdir(other.path):
            os.makedirs(path)
        else:
            copy_atomically(Path(other.path), Path(path), other.link)
    except OSError as error:
        raise FileError(f"cannot copy it to {path}: {message_of(error)}", "unwritable") from error


def _is_copy(path: str, other: Other) -> bool:
    if other.link is not None:
        return os.path.islink(path) and os.readlink(path) == other.link
    if os.path.isdir(other.path):
        return os.path.isdir(path)
    return os.path.isfile(path) and filecmp.cmp(other.path, path, shallow=False)
