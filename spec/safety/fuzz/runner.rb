# frozen_string_literal: true

require "tmpdir"
require_relative "call"

module Fuzz
  # Deals calls out to worker processes, and replaces any worker that crashes or hangs.
  class Runner
    ENVIRONMENT = { "GPUARR_MEMORY_LIMIT" => "256M" }.freeze
    FILES = %w[progress failures log].freeze
    BATCH = 20_000
    Progress = ::Struct.new(:number, :values, :refusals) # rubocop:disable Lint/StructNewOverride

    attr_reader :failures, :values, :refusals

    # +call_limit+ and +time_limit+ are in seconds.
    def initialize(numbers, jobs: 1, call_limit: 10, time_limit: Float::INFINITY)
      size = numbers.size.fdiv(jobs).ceil.clamp(1, BATCH)
      @batches = Queue.new(numbers.step(size).map { _1...[_1 + size, numbers.end].min }).close
      @jobs = jobs
      @call_limit = call_limit
      @deadline = now + time_limit
      @failures = []
      @values = @refusals = 0
    end

    def run
      Array.new(@jobs) { Thread.new { Dir.mktmpdir { work(_1) } } }.each(&:join)
      self
    end

    def summary = "#{values + refusals} calls: #{values} values, #{refusals} refusals, #{failures.size} failures"

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def work(folder)
      while (numbers = @batches.pop)
        numbers = (run_worker(numbers, folder)...numbers.end) while numbers.size > 0 && now < @deadline
      end
    end

    # Returns the number to go on from.
    def run_worker(numbers, folder)
      progress, failed, log = FILES.map { |name| File.join(folder, name).tap { File.write(_1, "") } }
      worker = start([numbers.begin, numbers.end, progress, failed].map(&:to_s), chdir: folder, err: log)
      complaint = watch(worker, progress)
      reached = read(progress)
      raise "the fuzzer did not start: #{File.read(log)}" unless reached.number || now > @deadline

      @values += reached.values.to_i
      @refusals += reached.refusals.to_i
      File.foreach(failed) { record(_1.to_i, _1.chomp.split(" ", 2).last) }
      record(reached.number, "#{complaint} #{File.read(log, 300)}") if complaint
      complaint ? reached.number + 1 : numbers.end
    end

    def start(arguments, **options)
      command = [RbConfig.ruby, "-W0", "-I#{__dir__}/../../../lib", "#{__dir__}/worker.rb", *arguments]
      Process.detach(spawn(ENVIRONMENT, *command, out: File::NULL, rlimit_core: 0, **options))
    end

    def read(progress) = Progress.new(*File.binread(progress).unpack("Q*"))

    # Waits for the worker, and says what was wrong with its end.
    def watch(worker, progress)
      number = nil
      since = now
      until worker.join(0.1)
        previous = number
        number = read(progress).number
        since = now unless number && number == previous
        return stop(worker, nil) if now > @deadline
        return stop(worker, "ran for over #{@call_limit} s") if now - since > @call_limit
      end
      "crashed (#{worker.value})" unless worker.value.success?
    end

    def stop(worker, complaint)
      Process.kill(:KILL, worker.pid)
      worker.join
      complaint
    end

    def record(number, complaint)
      @failures << "SEED=#{number}: #{Call.new(number)}\n  #{complaint.strip}"
      warn @failures.last
    end
  end
end
