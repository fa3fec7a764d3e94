# frozen_string_literal: true

require "etc"

namespace :test do
  desc "Make CALLS calls with wrong and extreme arguments, from SEED on, in JOBS processes; limits are in seconds"
  task fuzz: :built do
    $LOAD_PATH.unshift("lib")
    require_relative "../spec/safety/fuzz/runner"
    first = Integer(ENV.fetch("SEED", 0))
    limits = { call_limit: ENV.fetch("CALL_LIMIT", nil), time_limit: ENV.fetch("TIME_LIMIT", nil) }
    runner = Fuzz::Runner.new(first...(first + Integer(ENV.fetch("CALLS", 1_000_000))),
                              jobs: Integer(ENV.fetch("JOBS", Etc.nprocessors)),
                              **limits.compact.transform_values { Float(_1) }).run
    puts runner.summary
    abort if runner.failures.any?
  end

  { soak: "Run changing work for DURATION seconds (300), and check that memory stays flat",
    threads: "Run eight threads for DURATION seconds (60), and check their answers",
    temporaries: "Make 256 MB temporaries for DURATION seconds (60), and check that they do not pile up",
    huge: "Check arrays of more than 2**32 elements; needs 14 GB" }.each do |name, description|
    desc description
    task(name => :built) { ruby "-Ilib", "spec/safety/endurance/#{name}.rb", verbose: false }
  end
end
