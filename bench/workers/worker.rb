# frozen_string_literal: true

# Times cases on gpuarr or Numo: `ruby worker.rb LIBRARY` reads a request (see harness/library.rb) and prints a line
# of JSON for each case.

require "json"
require_relative "../workloads/workloads"

module Bench
  autoload :Kernels, File.expand_path("../workloads/kernels", __dir__)

  class Worker
    SHORTEST_BATCH = 0.001 # seconds: reading the clock must cost nothing beside the calls
    SLOW_CALL = 1.0
    SETTLING_CALL = 0.25
    SETTLING_ROUNDS = 10
    FILLING_TIME = 0.25

    # Without +seconds+, each case is only called once.
    def initialize(seconds: nil, warm_up: nil, live_objects: 0)
      @seconds = seconds
      @warm_up = warm_up
      @most_gpu_bytes = 0
      @ballast = Array.new(live_objects, &:to_s)
    end

    def measure(setup:, work:, check: nil, bytes: nil, eager: false, **)
      prepare(setup)
      call = eager ? work : "Bench.finish((#{work}))"
      @repeat = run("->(count) { (#{call}) while (count -= 1) >= 0 }")
      @batch = 1
      first = first_call
      Gpuarr.trim unless @seconds # processes that compile share one GPU, and the garbage of each may fill a third of it
      return {} unless @seconds

      windows = warm_up > SLOW_CALL ? 1 : 3
      typical = Array.new(windows) { mean_over(@seconds / 3) }.sort[windows / 2]
      { microseconds: typical * 1e6, first_ms: first * 1e3, bytes: bytes && run(bytes),
        problem: ("wrong result" if check && !run(check)) }
    rescue StandardError, NoMemoryError => e
      { problem: "#{e.class}: #{e.message.lines.first&.chomp}" }
    end

    private

    def prepare(setup)
      return if setup == @setup

      @setup = @repeat = nil
      @scope = Bench.new_scope
      GC.start
      run(setup)
      @setup = setup
    end

    # If the first was interpreted, a second call compiles its kernels.
    def first_call
      return timed(1) unless @seconds

      Bench.as_configured { timed(1) }.tap { timed(1) if Bench.interpreted? }
    end

    def run(code) = @scope.eval(code)

    # Goes on for a few rounds while the process still takes fresh pages, as it does until its allocator has settled.
    def warm_up
      fill_gpu_pool
      (1..).each do |round|
        faults = page_faults
        mean = mean_over(@warm_up)
        break mean if page_faults == faults || mean > SETTLING_CALL || round == SETTLING_ROUNDS
      end
    end

    # Until the first collection each result takes new memory from the driver, which costs as much as computing it.
    def fill_gpu_pool
      spent = 0
      while spent < FILLING_TIME && (bytes = Bench.gpu_bytes) > @most_gpu_bytes
        @most_gpu_bytes = bytes
        spent += timed(1)
      end
    end

    def page_faults = File.read("/proc/self/stat").rpartition(")").last.split[7]

    def mean_over(seconds)
      spent = calls = 0
      until spent > seconds
        spent += (batch_time = timed(@batch))
        calls += @batch
        @batch *= 2 if batch_time < SHORTEST_BATCH
      end
      spent / calls
    end

    def timed(count)
      start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      @repeat.call(count)
      Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
    end
  end

  def self.new_scope = binding

  if ARGV.fetch(0) == "numo"
    require "numo/narray"
    XM = Numo

    def self.finish(result) = result

    def self.gpu_bytes = 0

    def self.as_configured = yield

    def self.interpreted? = false
  else
    require "gpuarr"
    XM = Gpuarr

    def self.gpu_bytes = Gpuarr.stats[:gpu_bytes]

    # Only a first call may be interpreted. Later ones wait for the kernels that a long run would get in the background.
    COMPILING = Gpuarr.compiling
    Gpuarr.compiling = :wait unless COMPILING == :never

    def self.interpreted? = Gpuarr.stats[:interpreted].positive?

    def self.as_configured
      later = Gpuarr.compiling
      Gpuarr.compiling = COMPILING
      yield
    ensure
      Gpuarr.compiling = later
    end

    # Stores every array of the result, and waits for the device.
    def self.finish(result)
      case result
      when Numeric then return result
      when Gpuarr::NArray then result.evaluate
      when Gpuarr::Sparse then [result.data, result.indices, result.indptr].each(&:evaluate)
      when Array then result.each(&:evaluate) if result.first.is_a?(Gpuarr::NArray)
      end
      Gpuarr.synchronize
      result
    end
  end
end

$stdout.sync = true
request = JSON.parse($stdin.read, symbolize_names: true)
worker = Bench::Worker.new(**request.fetch(:timing))
request.fetch(:cases).each { puts JSON.generate({ name: _1[:name], **worker.measure(**_1) }) }
