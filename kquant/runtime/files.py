"""Writes files atomically, keeping the permissions and attributes of those they replace."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeGuard

if sys.platform == "darwin":
    import ctypes

Destination = str | os.PathLike[str] | BinaryIO

_COPYFILE_ACL_AND_XATTR = 1 | 4


def write_atomically(
    path: Path,
    data: bytes,
    *,
    replace: bool = True,
    keep_date: bool = False,
    check: Callable[[], None] = lambda: None,
) -> None:
    """Writes `data` so that, however this ends, `path` holds its old content or all of the new.

    The data goes to a temporary file that is then renamed. Without `replace`, an existing file is a
    FileExistsError. `check` runs just before the rename, and may raise to keep the old file.
    With `keep_date`, the new file has the times of the old one.
    """
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):
        # Renaming would put a file in place of the device or pipe. A folder raises here.
        check()
        path.write_bytes(data)
        return
    if old and not replace:
        raise _error(errno.EEXIST, path)
    if old:
        _check_not_locked(path, old.st_mode)

    target = _target(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = _temporary_beside(target)
    try:
        _write_new(temporary, data, target, old)
        if old and keep_date:
            os.utime(temporary, ns=(old.st_atime_ns, old.st_mtime_ns))
        check()
        if replace:
            os.replace(temporary, target)
        else:
            _claim(temporary, target)
    finally:
        with suppress(OSError):
            temporary.unlink()


def copy_atomically(source: Path, path: Path, link: str | None = None) -> None:
    """Copies a file with its permissions and date, or else makes a symbolic link to `link`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = _temporary_beside(path)
    try:
        if link is None:
            temporary.touch(0o600)  # the source may be private
            shutil.copy2(source, temporary)
        else:
            temporary.symlink_to(link, source.is_dir())
        os.replace(temporary, path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def is_file_object(value: object) -> TypeGuard[BinaryIO]:
    """Tells an open file, or anything that reads or writes like one, from a path or an image."""
    return hasattr(value, "read") or hasattr(value, "write")


def path_of(file: Destination) -> Path:
    """Returns a path as it is, and the name of a file object, which may be empty."""
    name = getattr(file, "name", "") if is_file_object(file) else file
    return Path(name if isinstance(name, str | os.PathLike) else "")


def save(data: bytes, file: Destination) -> None:
    """Writes to a binary file object, or replaces the file at a path whole or not at all."""
    if is_file_object(file):
        file.write(data)
    else:
        write_atomically(path_of(file), data)


def check_writable(path: Path) -> None:
    """Raises what `write_atomically` would, as far as that can be known without writing."""
    with suppress(FileNotFoundError):
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise _error(errno.EISDIR, path)
        if not stat.S_ISREG(mode):
            return
        _check_not_locked(path, mode)
    folder = next(each for each in _target(path).absolute().parents if os.path.lexists(each))
    if not folder.is_dir():
        raise _error(errno.ENOTDIR, path)
    if not os.access(folder, os.W_OK | os.X_OK):
        raise _error(errno.EACCES, path)
    with suppress(FileNotFoundError):
        (folder / path.name).lstat()  # a name that is too long shows only in a folder that exists


def _temporary_beside(target: Path) -> Path:
    # Not derived from the target's name, which may already be as long as names can be.
    return target.with_name(f".kquant-{os.urandom(8).hex()}.tmp")


def _check_not_locked(path: Path, mode: int) -> None:
    """Refuses a read-only file on Windows, where it could not be replaced."""
    if sys.platform == "win32" and not mode & stat.S_IWRITE:
        raise _error(errno.EACCES, path)


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def _write_new(path: Path, data: bytes, target: Path, old: os.stat_result | None) -> None:
    # The replacement of a private file must at no moment be readable by others.
    mode = 0o600 if old else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
        if old:
            file.flush()
            _copy_attributes(target, path)
            _copy_access(old, path)
            # Otherwise a power cut could keep the rename and lose both contents.
            os.fsync(file.fileno())


def _copy_attributes(old: Path, new: Path) -> None:
    """Copies the extended attributes, which include access control lists."""
    if sys.platform == "linux":
        names = _attribute_names(old)
        # The new file has inherited its folder's access list.
        for name in _attribute_names(new) - names:
            os.removexattr(new, name)
        for name in names:
            os.setxattr(new, name, os.getxattr(old, name))
    elif sys.platform == "darwin":
        system = ctypes.CDLL(None, use_errno=True)
        if system.copyfile(bytes(old), bytes(new), None, _COPYFILE_ACL_AND_XATTR) < 0:
            raise _error(ctypes.get_errno(), new)


if sys.platform == "linux":

    def _attribute_names(path: Path) -> set[str]:
        """Lists the extended attributes, except the security ones that the system sets itself."""
        try:
            return {name for name in os.listxattr(path) if not name.startswith("security.")}
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
            return set()


def _copy_access(old: os.stat_result, path: Path) -> None:
    """Copies the owner, group and permissions, as far as this user may."""
    if hasattr(os, "chown"):
        # In two calls, because a user who may not give a file away may still set its group.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(path, owner, group)
    with suppress(PermissionError):  # FAT has no permissions to set
        path.chmod(stat.S_IMODE(old.st_mode))


def _claim(temporary: Path, target: Path) -> None:
    """Creates `target` by a hard link, which unlike a rename fails if it has appeared meanwhile."""
    try:
        os.link(temporary, target)
    except OSError:
        if target.exists():
            raise _error(errno.EEXIST, target) from None
        os.replace(temporary, target)  # this file system has no hard links


def _error(number: int, path: Path) -> OSError:
    return OSError(number, os.strerror(number), str(path))
