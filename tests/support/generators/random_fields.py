"""Random CTF types. Each can declare itself in TSDL and in CTF 2, and write a random value."""

import struct
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol

Json = dict[str, Any]
BYTE_ORDERS = {False: "little-endian", True: "big-endian"}


@dataclass
class Writer:
    """A packet being written, and the sum of the values that a reader should find in it."""

    random: Random
    data: bytearray = field(default_factory=bytearray)
    bits: int = 0
    checksum: int = 0

    def align(self, alignment: int) -> None:
        self.bits += -self.bits % alignment
        self.data += bytes((self.bits + 7) // 8 - len(self.data))

    def put(self, value: int, size: int, is_big: bool = False) -> None:
        first, skip = divmod(self.bits, 8)
        self.bits += size
        self.align(1)
        count = len(self.data) - first
        value = (value & (1 << size) - 1) << (count * 8 - skip - size if is_big else skip)
        for i, byte in enumerate(value.to_bytes(count, "big" if is_big else "little")):
            self.data[first + i] |= byte

    def put_text(self, text: bytes) -> None:
        self.align(8)
        self.data += text
        self.bits += 8 * len(text)
        self.checksum += sum(text.partition(b"\0")[0])


class Type(Protocol):
    @property
    def alignment(self) -> int: ...

    def tsdl(self, name: str) -> str: ...

    def ctf2(self) -> Json: ...

    def write(self, out: Writer, siblings: dict[str, int]) -> int:
        """Return the value if it is an integer, for the siblings that depend on it."""


@dataclass
class Integer:
    size: int
    alignment: int
    is_big: bool
    is_signed: bool = False
    base: int = 10
    labels: dict[str, tuple[int, int]] = field(default_factory=dict)
    highest: int | None = None
    role: str | None = None
    clock: str | None = None

    def tsdl(self, name: str) -> str:
        mapping = f"map = clock.{self.clock}.value; " if self.clock else ""
        text = (
            f"integer {{ size = {self.size}; align = {self.alignment}; base = {self.base}; "
            f"signed = {int(self.is_signed)}; byte_order = {'be' if self.is_big else 'le'}; "
            f"{mapping}}}"
        )
        labels = ", ".join(
            f'"{key}" = {low} ... {high}' for key, (low, high) in self.labels.items()
        )
        return f"enum : {text} {{ {labels} }} {name}" if labels else f"{text} {name}"

    def ctf2(self) -> Json:
        json: Json = {
            "type": f"fixed-length-{'signed' if self.is_signed else 'unsigned'}-integer",
            "length": self.size,
            "alignment": self.alignment,
            "byte-order": BYTE_ORDERS[self.is_big],
            "preferred-display-base": self.base,
        }
        if self.role:
            json["roles"] = [self.role]
        if self.labels:
            json["mappings"] = {key: [bounds] for key, bounds in self.labels.items()}
        return json

    def put(self, out: Writer, value: int) -> None:
        out.align(self.alignment)
        out.put(value, self.size, self.is_big)

    def write(self, out: Writer, siblings: dict[str, int]) -> int:
        value = out.random.getrandbits(out.random.choice([self.size, min(self.size, 3)]))
        if self.highest is not None:
            value = out.random.randint(0, self.highest)
        elif self.is_signed and value >> self.size - 1:
            value -= 1 << self.size
        self.put(out, value)
        out.checksum += value
        return value


@dataclass
class Float:
    size: int
    alignment: int
    is_big: bool

    def tsdl(self, name: str) -> str:
        exponent = 8 if self.size == 32 else 11
        return (
            f"floating_point {{ exp_dig = {exponent}; mant_dig = {self.size - exponent}; "
            f"align = {self.alignment}; byte_order = {'be' if self.is_big else 'le'}; }} {name}"
        )

    def ctf2(self) -> Json:
        return {
            "type": "fixed-length-floating-point-number",
            "length": self.size,
            "alignment": self.alignment,
            "byte-order": BYTE_ORDERS[self.is_big],
        }

    def write(self, out: Writer, siblings: dict[str, int]) -> int:
        any_size = out.random.uniform(-1, 1) * 10 ** out.random.randint(-30, 30)
        value = out.random.choice([any_size, out.random.getrandbits(21) / 2, -0.0, float("inf")])
        form = "<f" if self.size == 32 else "<d"
        stored = struct.pack(form, value)
        out.align(self.alignment)
        out.put(int.from_bytes(stored, "little"), self.size, self.is_big)
        out.checksum += int.from_bytes(struct.pack("<d", *struct.unpack(form, stored)), "little")
        return 0


def ctf2_length(length: int | str, kind: str) -> Json:
    if isinstance(length, int):
        return {"type": f"static-length-{kind}", "length": length}
    return {"type": f"dynamic-length-{kind}", "length-field-location": {"path": [length]}}


@dataclass
class Text:
    """With no length it ends at a NUL; a name is that of the sibling that holds its length."""

    length: int | str | None
    alignment: int = 8

    def tsdl(self, name: str) -> str:
        if self.length is None:
            return f"string {name}"
        return f"integer {{ size = 8; encoding = UTF8; }} {name}[{self.length}]"

    def ctf2(self) -> Json:
        if self.length is None:
            return {"type": "null-terminated-string"}
        return ctf2_length(self.length, "string")

    def write(self, out: Writer, siblings: dict[str, int]) -> int:
        length = siblings[self.length] if isinstance(self.length, str) else self.length
        alphabet = out.random.choice([b"abc /", bytes(range(1, 256))])
        if length is None:
            out.put_text(bytes(out.random.choices(alphabet, k=out.random.randrange(70))) + b"\0")
        else:
            out.put_text(bytes(out.random.choices(alphabet + b"\0", k=length)))
        return 0


@dataclass
class Array:
    element: Type
    length: int | str

    @property
    def alignment(self) -> int:
        return self.element.alignment

    def tsdl(self, name: str) -> str:
        return self.element.tsdl(f"{name}[{self.length}]")

    def ctf2(self) -> Json:
        return ctf2_length(self.length, "array") | {"element-field-class": self.element.ctf2()}

    def write(self, out: Writer, siblings: dict[str, int]) -> int:
        out.align(self.alignment)
        for _ in range(siblings[self.length] if isinstance(self.length, str) else self.length):
            self.element.write(out, siblings)
        return 0


@dataclass
class Variant:
    tag: str
    options: dict[str, Type]
    ranges: dict[str, tuple[int, int]]
    alignment: int = 1

    def tsdl(self, name: str) -> str:
        options = "".join(f"{option.tsdl(key)}; " for key, option in self.options.items())
        return f"variant <{self.tag}> {{ {options}}} {name}"

    def ctf2(self) -> Json:
        options = [
            {"name": key, "selector-field-ranges": [self.ranges[key]], "field-class": option.ctf2()}
            for key, option in self.options.items()
        ]
        location = {"path": [self.tag]}
        return {"type": "variant", "selector-field-location": location, "options": options}

    def write(self, out: Writer, siblings: dict[str, int]) -> int:
        list(self.options.values())[siblings[self.tag]].write(out, siblings)
        return 0


@dataclass
class Struct:
    members: dict[str, Type]
    least_alignment: int = 1

    @property
    def alignment(self) -> int:
        return max([self.least_alignment, *(member.alignment for member in self.members.values())])

    def tsdl(self, name: str) -> str:
        members = "".join(f"{member.tsdl(key)};\n" for key, member in self.members.items())
        return f"struct {{\n{members}}} align({self.least_alignment}) {name}"

    def ctf2(self) -> Json:
        return {
            "type": "structure",
            "minimum-alignment": self.least_alignment,
            "member-classes": [
                {"name": key, "field-class": member.ctf2()} for key, member in self.members.items()
            ],
        }

    def write(self, out: Writer, siblings: dict[str, int]) -> int:
        out.align(self.alignment)
        values: dict[str, int] = {}
        for key, member in self.members.items():
            values[key] = member.write(out, values)
        return 0


@dataclass
class TypeMaker:
    random: Random
    is_big: bool
    names: int = 0

    def name(self) -> str:
        self.names += 1
        return f"f{self.names}"

    def integer(self) -> Integer:
        choice = self.random.choice
        # babeltrace2 shifts by 64, and prints 0, for hex of 61 to 63 bits.
        size = choice([8, 16, 32, 64, self.random.randint(1, 60)])
        alignment = choice([1, 1, 2, 8, 8, 8, 16, 32, 64])
        # The byte order may only change between whole bytes.
        is_big = choice([False, True]) if alignment >= 8 and size % 8 == 0 else self.is_big
        integer = Integer(
            size, alignment, is_big, choice([False, True]), choice([2, 8, 10, 10, 16])
        )
        if size > 4 and self.random.random() < 0.2:
            integer.labels = {"zero": (0, 0), "it's few?": (2, 5)}
        return integer

    def small_integer(self, highest: int) -> Integer:
        size, alignment = self.random.choice([(3, 1), (8, 8), (32, 32)])
        return Integer(size, alignment, self.is_big, highest=highest)

    def any_type(self, depth: int) -> Type:
        kind = self.random.randrange(9 if depth else 7)
        if kind < 4:
            return self.integer()
        if kind == 4:
            return Float(self.random.choice([32, 64]), self.random.choice([1, 8, 64]), self.is_big)
        if kind < 7:
            return Text(None if kind == 5 else self.random.randrange(40))
        if kind == 7:
            return Array(self.any_type(depth - 1), self.random.randrange(4))
        return self.struct(depth - 1)

    def struct(self, depth: int, has_dependents: bool = True) -> Struct:
        members: dict[str, Type] = {}
        for _ in range(self.random.randrange(6)):
            kind, key = self.random.randrange(8) if has_dependents and depth else 7, self.name()
            if kind < 2:
                members[key] = self.small_integer(5)
                if kind:
                    members[self.name()] = Array(self.any_type(depth - 1), key)
                else:
                    members[self.name()] = Text(key)
            elif kind == 2:
                options = {self.name(): self.any_type(depth - 1) for _ in range(3)}
                tag = members[key] = self.small_integer(2)
                tag.labels = {name: (i, i) for i, name in enumerate(options)}
                members[self.name()] = Variant(key, options, tag.labels)
            else:
                members[key] = self.any_type(depth if has_dependents else 0)
        return Struct(members, self.random.choice([1, 1, 8, 64]))
