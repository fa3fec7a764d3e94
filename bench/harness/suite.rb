# frozen_string_literal: true

require "etc"
require_relative "library"
require_relative "results"

module Bench
  # What the suites share: options from the environment (see bench/README.md), running, saving and printing.
  class Suite
    def initialize(options = ENV)
      @options = options
    end

    # Whether gpuarr ran every case, with the right result.
    def run
      @results = @options["FROM"] ? Results.load(*list("FROM")) : Results.new(facts)
      results.save(@options["TSV"]) if @options["TSV"]
      measure unless @options["FROM"]
      puts "", results.facts.map { "#{_1}: #{_2}" }.join(", "), ""
      report(results)
      problems = results.rows.select(&:problem).each { puts "FAILED on #{_1.library}: #{_1.name}: #{_1.problem}" }
      problems.none? { Library.new(_1.library).ours? }
    end

    private

    attr_reader :results

    def record(row) = results.add(row)

    def facts
      { "device" => device, "gpu" => (hardware.last if cuda?), "cores" => Etc.nprocessors,
        "cpu" => File.read("/proc/cpuinfo")[/^model name\s*: (.*)/, 1], "ruby" => RUBY_VERSION,
        "live objects" => @options["LIVE_OBJECTS"] }.compact
    end

    def ours = Library.new("gpuarr")

    def hardware = @hardware ||= ours.output_of("require 'gpuarr'; puts Gpuarr.device, Gpuarr.device_name").split("\n")

    def device = hardware.first

    def cuda? = device == "cuda"

    def peers(defaults)
      names = list("PEERS")&.-(["none"])
      return defaults.map { Library.new(_1) }.select(&:installed?) unless names

      choose("PEERS", Library::PEERS, names).map { Library.new(_1) }.each do |peer|
        abort "#{peer.name} is not installed" unless peer.installed?
      end
    end

    def time_on(libraries, cases, seconds:, warm_up: seconds)
      timing = { seconds: Float(@options.fetch("DURATION", seconds)),
                 warm_up: Float(@options.fetch("WARM_UP", warm_up)),
                 live_objects: Integer(@options.fetch("LIVE_OBJECTS", 0)) }
      compile(libraries, cases, Integer(@options["JOBS"])) if @options["JOBS"]
      libraries.each { |library| library.measure(cases, timing:, device:) { record(_1) } }
    end

    # All libraries at once, sharing the processes.
    def compile(libraries, cases, jobs)
      shares = libraries.to_h { [_1, _1.compile_share] }.select { _2.positive? }
      threads = shares.map do |library, share|
        Thread.new(device) { library.compile(cases, jobs: (jobs * share).fdiv(shares.values.sum).ceil, device: _1) }
      end
      threads.each(&:join)
    end

    def list(option) = @options[option]&.split(",")

    def choose(option, known, chosen = list(option) || known)
      abort "#{option}: #{(chosen - known).join(", ")} is not among #{known.join(", ")}" if (chosen - known).any?
      chosen
    end

    # Prints a Markdown table, leaving out empty columns.
    def table(header, rows)
      columns = [header, *rows].transpose.select { _1.drop(1).any? }.each_with_index.map do |cells, position|
        texts = cells.map { _1.is_a?(Numeric) ? number(_1) : _1.to_s.gsub("|") { "\\|" } }
        width = [4, *texts.map(&:size)].max
        aligned = texts.map { position.zero? ? _1.ljust(width) : _1.rjust(width) }
        aligned.insert(1, position.zero? ? "-" * width : ":".rjust(width, "-"))
      end
      puts columns.transpose.map { "| #{_1.join(" | ")} |" }, ""
    end

    def number(value) = value.integer? ? value.to_s : format("%.*f", [100, 10, 1].count { value < _1 }, value)
  end
end
