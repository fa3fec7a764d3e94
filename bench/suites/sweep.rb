# frozen_string_literal: true

require_relative "../harness/suite"
require_relative "sweep_extras"
require_relative "sweep_inputs"
require_relative "sweep_linalg"
require_relative "sweep_methods"
require_relative "sweep_transforms"

module Bench
  # Every method that computes, by dtype, size, layout and shape, ranked by how far it is behind.
  class Sweep < Suite
    DEFAULT_DTYPES = %w[SFloat DFloat Int32 UInt8 SComplex].freeze
    DEFAULT_SIZES = %w[4 12 20 26].freeze
    STREAM = "-a" # reads and writes each byte once: at its fastest, the memory limit for its size
    BEHIND = 1.5

    private

    def measure
      cases = inputs.flat_map { cases_on(_1) + SweepLinalg.cases(_1, pattern, cuda?) }
      others = peers(cuda? ? %w[cupy torch] : %w[numo numpy])
      # Placement needs many repeats of each case to settle, so the sweep names the device.
      time_on([Library.new("gpuarr-#{device}"), *others], cases, seconds: 0.015, warm_up: 0.005)
    end

    def record(row) = super(row.tap { _1.library = "gpuarr" if _1.library.start_with?("gpuarr") })

    def inputs
      sizes = (list("SIZES") || DEFAULT_SIZES).map { Integer(_1) }
      abort "SIZES are powers of two, from 4 up: not #{sizes.min}" if sizes.min < 4
      choose("DTYPES", SweepMethods::NUMBERS, list("DTYPES") || DEFAULT_DTYPES)
        .product(sizes, choose("LAYOUTS", SweepInputs::LAYOUTS), choose("SHAPES", SweepInputs::SHAPES.keys))
        .map { SweepInputs.new(*_1) }
    end

    def pattern = Regexp.new(@options.fetch("ONLY", ""))

    def cases_on(inputs)
      methods = SweepMethods.for(inputs.dtype).select { |ruby, *| ruby == STREAM || ruby.match?(pattern) }
      methods += SweepExtras.for(inputs.dtype).select { |ruby, *| pattern.source == "extras" || ruby.match?(pattern) }
      methods += SweepTransforms.for(inputs.dtype, cuda?).select { |ruby, *| ruby.match?(pattern) }
      methods.flat_map do |forms|
        next inputs.square? ? [build(inputs, *forms)] : [] unless forms.first.include?("AXIS")

        inputs.axes.map { |axis| build(inputs, *forms.map { _1&.gsub("AXIS", axis.to_s) }) }
      end
    end

    def build(inputs, ruby, *python_forms)
      python, torch = python_forms.map { |form| inputs.python_work(form)&.then { { setup: inputs.python, work: _1 } } }
      bytes = "[#{ruby.scan(SweepInputs::ARRAYS).join(", ")}, (#{ruby})].flatten.grep(XM::NArray).uniq(&:object_id)" \
              ".sum { _1.is_a?(XM::Bit) ? _1.size : _1.byte_size }"
      form = { setup: inputs.ruby, work: ruby, bytes: }
      { name: "#{ruby} @ #{inputs}", ruby: form, numo: (form if numo_has?(inputs, ruby)), python:, torch: }
    end

    def numo_has?(inputs, ruby)
      inputs.dtype != "HFloat" && !ruby.include?("swap!") && [SweepExtras, SweepTransforms].none? { _1.include?(ruby) }
    end

    def report(results)
      limits = bandwidths(results)
      rows = results.names.select { results.time(_1) }.map { line(results, _1, limits) }
      header = ["gpuarr", *results.peers, "over best peer", "over memory limit"]
      { "furthest behind a peer" => -2, "furthest from the memory limit" => -1 }.each do |title, column|
        worst = rows.select { _1[column] }.max_by(Integer(@options.fetch("TOP", 30))) { _1[column] }
        table(["#{title}, microseconds", *header], worst) if worst.any?
      end
      summarize(rows.filter_map { _1[-2] })
    end

    def line(results, name, limits)
      time = results.time(name)
      [name, time, *results.peers.map { results.time(name, _1) }, results.speedup(name, results.peers)&.then { 1 / _1 },
       (limits[group(name)]&.then { time * _1 / results[name].bytes } if results[name].bytes)]
    end

    # Bytes per microsecond, for each dtype and size that is large enough for memory to be the limit.
    def bandwidths(results)
      streams = results.names.select { _1.start_with?("#{STREAM} @") && results[_1]&.bytes.to_i >= 2**21 }
      streams.group_by { group(_1) }.transform_values do |names|
        rows = names.product(results.libraries).filter_map { results[*_1] }.select(&:microseconds)
        rows.map { results[_1.name].bytes / _1.microseconds }.max
      end
    end

    def group(name) = name[/ @ \S+ \S+/]

    def summarize(ratios)
      return if ratios.empty?

      puts "#{ratios.count { _1 > BEHIND }} of #{ratios.size} cases are over #{BEHIND} times behind the best peer; " \
           "the geometric mean speed-up is #{number(1 / Results.geometric_mean(ratios))}"
    end
  end
end
