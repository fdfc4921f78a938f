"""The vendors' compilers, run with no device, and what their output says of a kernel."""

import os
import re
import subprocess
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

CLANG = ["clang-15", "-x", "cl", "-cl-std=CL1.2", "-O3", "-w", "-S", "-o", "-"]
NVIDIA = Path(sysconfig.get_path("purelib"), "nvidia")


@dataclass
class Core:
    """What the work-groups that run together must share."""

    registers: int  # of 32 bits, for all of their items
    local_memory: int


CORES = {
    "sm_90": Core(65536, 228 << 10),
    "gfx90a": Core(4 * 64 * 512, 64 << 10),
    "gfx1100": Core(4 * 32 * 1024, 128 << 10),
    "tgllp": Core(16 * 7 * 128 * 8, 64 << 10),
}


@dataclass
class Kernel:
    registers: int  # for a work-item
    spilled: int  # bytes of spills, and of arrays that are not in registers
    local_memory: int
    share: float  # of multiply-adds, in the loop where that is highest


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def largest(pattern, text):
    return max(map(int, re.findall(pattern, text)), default=0)


def linked(*libraries):
    return [word for x in libraries for word in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", x)]


def share_in_loop(lines, label, branch, multiply_adds):
    """Every instruction between a label and a branch back to it counts, even if it is skipped.

    One that does two multiply-adds takes the place of two."""
    labels, counts, best = {}, [], 0
    for line in lines:
        if found := re.match(label, line):
            labels[found[1]] = len(counts)
            continue
        counts.append(multiply_adds(line))
        if (found := re.search(branch, line)) and found[1] in labels:
            body = counts[labels[found[1]] :]
            best = max(best, sum(body) / sum(max(n, 1) for n in body))
    return best


def for_nvidia(source, target, folder):
    clc = linked("/usr/lib/clc/nvptx64--nvidiacl.bc")
    ptx, binary = folder / "kernel.ptx", folder / "kernel.cubin"
    # This Clang knows no later target. The assembler takes it from there, as the driver does.
    ptx.write_text(output(*CLANG, "-target", "nvptx64--nvidiacl", "-march=sm_86", *clc, source))
    log = output(NVIDIA / "cuda_nvcc/bin/ptxas", "-v", f"-arch={target}", ptx, "-o", binary)
    text = output(NVIDIA / "cu13/bin/nvdisasm", "-c", binary)
    return Kernel(
        -(-largest(r"Used (\d+) registers", log) // 8) * 8,
        largest(r"(\d+) bytes stack frame", log),
        largest(r"(\d+) bytes smem", log),
        share_in_loop(
            re.findall(r"^(?:\.L_|\s+/\*\w+\*/).*", text, re.M),
            r"(\.L_\w+):",
            r"BRA `\((.*)\)",
            lambda line: " FFMA" in line,
        ),
    )


def for_amd(source, target, folder):
    bitcode = next(Path("/usr/lib").glob("*/amdgcn/bitcode"))
    names = "opencl ocml ockl oclc_correctly_rounded_sqrt_on oclc_daz_opt_off oclc_finite_only_off"
    names += " oclc_unsafe_math_off oclc_abi_version_400"
    # Debian's libraries know no later part than gfx1030, whose functions serve gfx1100.
    if target == "gfx90a":
        names += " oclc_wavefrontsize64_on oclc_isa_version_90a"
    else:
        names += " oclc_wavefrontsize64_off oclc_isa_version_1030"
    libraries = linked(*(bitcode / f"{name}.bc" for name in names.split()))
    options = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib"]
    options += ["-mllvm", "-amdgpu-limit-to-128-vgprs=0"]  # a stopgap of this Clang's for gfx11
    text = output(*CLANG, *options, *libraries, source)
    return Kernel(
        -(-largest(r"\.vgpr_count: +(\d+)", text) // 8) * 8,
        largest(r"\.private_segment_fixed_size: +(\d+)", text),
        largest(r"\.group_segment_fixed_size: +(\d+)", text),
        share_in_loop(
            re.findall(r"^(?:\.LBB|\t[a-z]).*", text, re.M),
            r"(\.LBB\w+):",
            r"branch\w* (\S+)",
            lambda line: len(re.findall(r"v_(?:dual_)?fmac?_f32", line)) + 2 * ("v_pk_fma" in line),
        ),
    )


def for_intel(source, target, folder):
    settings = os.environ | {"IGC_ShaderDumpEnable": "1", "IGC_DumpToCustomDir": str(folder)}
    command = ["ocloc", "compile", "-file", source, "-device", target, "-options", "-w"]
    output(*command, env=settings, cwd=folder)
    # It tries several widths, and may try again. Only those that it keeps have a description.
    kept = {int(re.search(r"simd(\d+)", path.name)[1]): path for path in folder.glob("*_simd*.cos")}
    lanes = min(kept)
    text = kept[lanes].with_suffix(".asm").read_text()
    code = next(folder.glob("*_optimized.ll")).read_text()
    element = r"(?:<(\d+) x )?(?:float|i32)>?"
    arrays = re.findall(rf"^@.* addrspace\(3\) global \[(\d+) x {element}\]", code, re.M)
    return Kernel(
        128 * 8 // lanes,
        largest(r"//\.(?:spill|private memory) size (\d+)", text),
        4 * sum(int(count) * int(width or 1) for count, width in arrays),
        share_in_loop(
            re.findall(r"^(?:\w+:|[ (].*).*", text, re.M),
            r"(\w+):",
            r"(?:jmpi|while|goto\S*) .*?(\w+) *(?://|\{|$)",
            lambda line: bool(re.search(r" mad .*:f", line)),
        ),
    )


def compiled(source, target):
    compiler = {"sm_90": for_nvidia, "tgllp": for_intel}.get(target, for_amd)
    with tempfile.TemporaryDirectory() as folder:
        return compiler(Path(source).absolute(), target, Path(folder))
