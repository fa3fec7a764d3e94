# frozen_string_literal: true

# Eight threads share inputs, write arrays of their own and rows of a common one, and collect garbage.
require_relative "endurance"

ROWS = 300
COLUMNS = 401
values = Array.new(ROWS) { |row| Array.new(COLUMNS) { (row * 7919 + _1 * 104_729) % 1000 } }
input = Gpuarr::Int64.cast(values).freeze
deferred = input * 3 + 1
board = Gpuarr::Int64.zeros(8, COLUMNS)
all = values.flatten
total = all.sum
column_totals = values.transpose.map(&:sum)
median = all.sort[all.size / 2]
large = all.count { _1 > 900 }

# Each gives what was computed and what it should be.
jobs = [
  ->(k, _) { [(deferred + k).sum, total * 3 + all.size * (k + 1)] },
  ->(k, _) { [(input.transpose * k).sum(axis: 1).to_a, column_totals.map { _1 * k }] },
  ->(k, _) { [(input + k).flatten.sort[all.size / 2], median + k] },
  ->(k, _) { [(input * k).cumsum[-1], total * k] },
  ->(k, _) { [(input + k > 900 + k).where.size, large] },
  ->(k, _) { [Gpuarr::Int64.new(ROWS).fill(k).dot(input).to_a, column_totals.map { _1 * k }] },
  ->(k, _) { [input.dup.tap { _1[k % ROWS, true] = 0 }.sum, total - values[k % ROWS].sum] },
  ->(k, own) { [board[own, true].store(input[k % ROWS, true]).to_a, values[k % ROWS]] }
]

wrong = Queue.new
threads = Array.new(8) do |own|
  Thread.new(Random.new(own)) do |random|
    Endurance.repeat_for(Endurance.duration(60)) do |turn|
      number = (own + turn) % jobs.size
      got, want = jobs[number].call(random.rand(2..1000), own)
      wrong << "job #{number}: #{got} for #{want}"[0, 200] if got != want
      GC.start(full_mark: random.rand(10).zero?) if random.rand(20).zero?
      GC.compact if random.rand(500).zero?
    end
  end
end
turns = threads.map(&:value)
Endurance.check("eight threads on #{Gpuarr.device} got #{turns.sum} answers, #{wrong.size} wrong; each had " \
                "#{turns.minmax.join(" to ")} turns", wrong.empty?)
puts wrong.pop unless wrong.empty?
