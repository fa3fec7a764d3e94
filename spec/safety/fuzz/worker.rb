# frozen_string_literal: true

# Runs the calls FIRST...LAST. It keeps its progress in one file, and appends each failure to another.
require_relative "../../support/memory_cap"
require_relative "call"

first, last = ARGV.shift(2).map { Integer(_1) }
progress, failures = ARGV.map { |path| File.open(path, "r+").tap { _1.sync = true } }
outcomes = { value: 0, refusal: 0, unmade: 0 }
# CUDA maps much as it starts. Past the cap, Ruby's own allocations raise NoMemoryError.
Gpuarr.device
MemoryCap.allow(2 << 30)
(first..last).each do |number|
  progress.pwrite([number, outcomes[:value], outcomes[:refusal]].pack("Q*"), 0)
  outcomes[Fuzz::Call.new(number).run] += 1 if number < last
rescue Exception => e # rubocop:disable Lint/RescueException
  failures.seek(0, :END)
  failures.puts "#{number} #{e.class}: #{e.message[0, 300].inspect}"
end
