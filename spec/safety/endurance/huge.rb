# frozen_string_literal: true

# Each kind of plan on more than 2**32 elements. The pattern's period is a prime, so an index that wraps shows.
require_relative "endurance"

ROWS = Integer(ENV.fetch("ROWS", 65_537))
COLUMNS = ROWS + 2
SIZE = ROWS * COLUMNS
PERIOD = 251
PROBES = [0, 1, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**32 + 1, SIZE - 2, SIZE - 1].select { _1 < SIZE }.uniq.freeze

def pattern(position) = position % PERIOD

def total(count) = count / PERIOD * (0...PERIOD).sum + (0...count % PERIOD).sum

def compare(what, got, want) = Endurance.check("#{what}#{": #{got} for #{want}" if got != want}", got == want)

# Compares a large result with the block at each probe, and frees it.
def probe(what, result, &)
  compare(what, PROBES.map { result[_1] }, PROBES.map(&))
  result.free
end

a = Gpuarr::UInt8.cast(Gpuarr::Int64.new(ROWS, COLUMNS).seq % PERIOD).evaluate
flat = a.flatten
puts "#{SIZE} elements on #{a.device}"
probe("a map", (a * 3 + 1).evaluate) { (pattern(_1) * 3 + 1) % 256 }
probe("a broadcast", (a + a[0, true]).evaluate) { (pattern(_1) + pattern(_1 % COLUMNS)) % 256 }
probe("a reversed copy", flat.reverse.dup.evaluate) { pattern(SIZE - 1 - _1) }
probe("a transposed copy", a.transpose.dup.evaluate) { pattern(_1 % ROWS * COLUMNS + _1 / ROWS) }
probe("gathered rows", a[Gpuarr::Int32.new(ROWS).seq(ROWS - 1, -1), true].dup.evaluate) do |position|
  pattern((ROWS - 1 - position / COLUMNS) * COLUMNS + position % COLUMNS)
end
probe("a scan", flat.cumsum) { total(_1 + 1) % 256 }
probe("a scan down columns", a.cumsum(axis: 0)) { |at| (at % COLUMNS..at).step(COLUMNS).sum { pattern(_1) } % 256 }
probe("a transfer to the host", a.to_device(:cpu)) { pattern(_1) }
compare("a sum", a.sum, total(SIZE))
compare("a count", (a < 255).count_true, SIZE)
compare("sums of rows", a.sum(axis: 1)[-1], total(SIZE) - total(SIZE - COLUMNS))
compare("sums of columns", a.sum(axis: 0)[-1], (COLUMNS - 1...SIZE).step(COLUMNS).sum { pattern(_1) })
compare("a float sum", Gpuarr::DFloat.cast(a).sum, total(SIZE))
compare("bincount", flat.bincount[0], (SIZE + PERIOD - 1) / PERIOD)
compare("an index array", flat[Gpuarr::Int64.cast(PROBES)].to_a, PROBES.map { pattern(_1) })
compare("where, of many", flat.eq(0).where[-1], (SIZE - 1) / PERIOD * PERIOD)
flat[Gpuarr::Int64.cast(PROBES)] = 254
compare("a scatter, and where", flat.eq(254).where.to_a, PROBES)
flat[-2..] = [255, 255]
compare("a write, and max_index", flat.max_index, SIZE - 2)
