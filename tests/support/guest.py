"""A QEMU guest with Debian's kernel: the second kernel, and the only place to trace everything."""

import contextlib
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from support.paths import ROOT
from support.process import Word, run

# Words to put before a command to run it there. None for this machine.
Machine = tuple[Word, ...]

SCRIPTS = ROOT / "tests" / "vm"
KERNEL = ROOT / "build" / "guest"  # unpacked by ./dev test --full
# In the order of loading. Each kernel has some of them built in, and so has no file for those.
MODULES = (
    *("virtio_ring", "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci"),
    *("netfs", "fscache", "9pnet", "9pnet_virtio", "9p", "virtio_blk"),
)
DISK_BYTES = 1 << 20


def make_initramfs(folder: Path) -> Path:
    tree = folder / "initramfs"
    (tree / "bin").mkdir(parents=True)
    (tree / "modules").mkdir()
    shutil.copy("/bin/busybox", tree / "bin")
    shutil.copy(SCRIPTS / "init", tree)
    modules = {path.name.partition(".")[0]: path for path in KERNEL.rglob("*.ko*")}
    for order, name in enumerate(MODULES):
        if name in modules:
            # zstd also reads xz, and passes on a file that is not compressed.
            with (tree / "modules" / f"{order:02}.ko").open("wb") as plain:
                subprocess.run(["zstd", "-dcf", modules[name]], stdout=plain, check=True)
    run("sh", "-c", "find . | busybox cpio -o -H newc >../initramfs.cpio", cwd=tree)
    return folder / "initramfs.cpio"


@contextlib.contextmanager
def booted(share: Path) -> Iterator[Machine]:
    """The guest can write below `share`, and to a blank disk, /dev/vda. It has no network."""
    mailbox = share / "guest"
    mailbox.mkdir()
    for end in ("in", "out"):
        os.mkfifo(mailbox / f"serial.{end}")
    (mailbox / "disk").write_bytes(bytes(DISK_BYTES))
    settings = f"share={share} mailbox={mailbox} server={SCRIPTS / 'serve'}"
    export = "local,security_model=none,multidevs=remap"
    command: list[Word] = [
        *("qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot", "-nic", "none"),
        *("-cpu", "max", "-smp", 2, "-m", "1G"),
        # With a thread for each CPU, QEMU 7.2 can go on running a breakpoint that the kernel put
        # in its own code while it switched a tracepoint, and the guest then hangs.
        *("-accel", "tcg,thread=single"),
        # The guest reads its clock in whole seconds. If it fell behind ours, a program that was
        # just built here would seem to have been written after it had started there.
        *("-rtc", time.strftime("base=%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() + 3))),
        *("-kernel", next(KERNEL.glob("boot/vmlinuz-*")), "-initrd", make_initramfs(mailbox)),
        *("-append", f"console=ttyS0 quiet panic=-1 mitigations=off {settings}"),
        *("-serial", f"file:{mailbox}/console", "-serial", f"pipe:{mailbox}/serial"),
        *("-virtfs", f"{export},path=/,mount_tag=host,readonly=on"),
        *("-virtfs", f"{export},path={share},mount_tag=share"),
        *("-drive", f"file={mailbox}/disk,format=raw,if=virtio"),
    ]
    with subprocess.Popen([str(word) for word in command]) as qemu:
        try:
            if run("head", "-n1", mailbox / "serial.out").stdout != "ready\n":
                raise AssertionError(f"no guest:\n{(mailbox / 'console').read_text()}")
            yield (SCRIPTS / "send", mailbox)
        finally:
            qemu.kill()
