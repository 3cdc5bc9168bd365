"""Figures as a finding quotes them."""


def seconds(amount: float) -> str:
    if amount < 1:
        return f"{amount * 1000:.0f} ms"
    if amount < 100:
        return f"{amount:.{int(amount < 10)}f} s"
    return f"{amount / 60:.1f} min" if amount < 6000 else f"{amount / 3600:,.1f} h"


def size(amount: float) -> str:
    power = min(4, (max(1, int(amount)).bit_length() - 1) // 10)
    scaled = amount / 1024**power
    return f"{scaled:,.{int(power > 0 and scaled < 10)}f} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
