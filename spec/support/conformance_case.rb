# frozen_string_literal: true

require "json"

# A snippet of Numo code, with the result that it must give.
class ConformanceCase
  FOLDER = File.expand_path("../fixtures/conformance", __dir__)
  SINGLE_PRECISION = /SFloat|SComplex|Float32|Complex32/

  # Snippets are compiled in here, where they see XM and no local variables.
  module Scope
    XM = Gpuarr

    def self.compile(...) = module_eval(...)
  end

  CORRECTIONS = JSON.load_file(File.join(FOLDER, "corrections.json"), symbolize_names: true).values.reduce(:merge)

  def self.by_area
    folder = ENV.fetch("CASES", FOLDER)
    Dir.glob("*.jsonl", base: folder).to_h do |file|
      cases = File.foreach(File.join(folder, file)).map { new(**JSON.parse(_1, symbolize_names: true)) }
      [File.basename(file, ".jsonl"), cases]
    end
  end

  attr_reader :id, :code

  def initialize(id:, code:, want:)
    @id = id
    @code = code
    @want = CORRECTIONS.fetch(id.to_sym, want)
  end

  def to_proc = Scope.compile("-> do\n#{code}\nend", id)

  # The snippet's value, or the exception that it raised.
  def outcome(snippet = to_proc)
    snippet.call
  rescue StandardError => e
    e
  end

  # Nil if the outcome is right, and otherwise a description of both.
  def complaint(outcome)
    return if match?(@want, outcome, tolerance(code))

    "#{code}\n  want: #{JSON.generate(@want)}\n   got: #{show(outcome)}"
  end

  private

  def match?(want, got, tolerance)
    case want
    in Float then got.is_a?(Float) && close?(want, got, tolerance)
    in String then got.is_a?(String) && got.gsub("#{Gpuarr}::", "XM::") == want
    in Array then got.is_a?(Array) && got.size == want.size && want.zip(got).all? { match?(_1, _2, tolerance) }
    in { narray:, shape:, values: }
      got.instance_of?(constant(narray)) && got.shape == shape &&
        match?(values, got.to_a.flatten, narray == "RObject" ? tolerance : tolerance(narray))
    in { complex: } then got.is_a?(Complex) && complex_match?(complex, got, tolerance)
    in Hash then tagged_match?(want, got)
    else want.eql?(got)
    end
  end

  def tagged_match?(want, got)
    case want
    in { float: } then got.is_a?(Float) && got.to_s == float
    in { rational: } then got.eql?(Rational(rational))
    in { symbol: } then got == symbol.to_sym
    in { hex: } then got.is_a?(String) && got.unpack1("H*") == hex
    in { class: name } then got == constant(name)
    in { raise: name } then got.instance_of?(constant(name))
    end
  end

  def complex_match?(parts, got, tolerance)
    return match?(parts, got.rect, tolerance) unless (parts + got.rect).all?(Float)

    close?(Complex(*parts), got, tolerance)
  end

  def close?(want, got, tolerance) = (got - want).abs <= tolerance * [want.abs, 1].max

  def tolerance(text) = text.match?(SINGLE_PRECISION) ? 1e-5 : 1e-12

  def constant(name) = Gpuarr.const_get(name)

  def show(value)
    case value
    when Gpuarr::NArray then "#{value.class}#{value.shape} #{value.to_a.flatten}"
    when Array then "[#{value.map { show(_1) }.join(", ")}]"
    else value.inspect
    end
  end
end
