# frozen_string_literal: true

require "json"

RSpec.describe "The extras, beside NumPy and SciPy" do
  lines = File.readlines(File.join(__dir__, "../fixtures/extras/numpy.jsonl"))
  inputs, *cases = lines.map { JSON.parse(_1, allow_nan: true) }
  layouts = {
    "plain arrays" => ->(array) { array },
    "arrays flagged inplace" => :inplace!.to_proc,
    "reversed, transposed views" => ->(array) { array.transpose.reverse.dup.reverse.transpose },
    "indexed views" => ->(array) { array.reverse(0).dup[[*0...array.shape.first].reverse, false] }
  }

  def build(name, shape, values)
    type = Gpuarr.const_get(name)
    return type.zeros(shape) if values.empty?

    elements = type.cast(values.map { _1.is_a?(Array) ? Complex(*_1) : _1 })
    shape.empty? ? type.cast(elements[0]) : elements.reshape(*shape)
  end

  def elements(result)
    return [{ true => 1, false => 0 }.fetch(result, result)] unless result.is_a?(Gpuarr::NArray)

    result.ndim.zero? ? [result[0]] : result.to_a.flatten
  end

  def near?(found, wanted, tolerance)
    return found.rect.zip(wanted).all? { near?(_1, _2, tolerance) } if wanted.is_a?(Array)
    return found.to_f.nan? if wanted.to_f.nan?

    found == wanted || (found - wanted).abs / [wanted.abs, 1].max <= tolerance
  end

  # Positions are Int32 where NumPy's are 64-bit, as those of `argsort` are.
  def agrees?(result, (name, shape, values))
    tolerance = { "HFloat" => 2e-3, "SFloat" => 1e-6 }.fetch(name, name.start_with?("D") ? 1e-12 : 0)
    classes = [name, *("Int32" if name == "Int64")].map { Gpuarr.const_get(_1) }
    fits = result.is_a?(Gpuarr::NArray) ? classes.include?(result.class) && result.shape == shape : shape.empty?
    fits && elements(result).zip(values).all? { near?(_1, _2, tolerance) }
  end

  def run(code, arrays)
    scope = Module.new { include Gpuarr }.module_eval("binding", __FILE__, __LINE__)
    arrays.each { |name, array| scope.local_variable_set(name, array) }
    [scope.eval(code)].flatten
  end

  names = [*Gpuarr.const_get(:Extras)::Methods.instance_methods.map(&:to_s), "einsum", "meshgrid"]
  cases.group_by { |code, _| (code.scan(/\w+/) & [*names, "fft"]).join(" by ") }.each do |method, group|
    layouts.each do |layout, lay|
      it "agree on #{method}, for #{layout}" do
        fusion_modes.product(group) do |mode, (code, _, recorded)|
          originals = inputs.slice(*code.scan(/\w+/)).transform_values { build(*_1) }
          arrays = originals.transform_values { _1.size > 1 ? lay.call(_1.dup) : _1.dup }
          results = with_fusion(mode) { run(code, arrays) }

          expect(results.size).to eq(recorded.size)
          expect(results.zip(recorded)).to all(satisfy("agree in #{code}") { |found, wanted| agrees?(found, wanted) })
          expect(arrays.values.map(&:to_binary)).to eq(originals.values.map(&:to_binary))
        end
      end
    end
  end

  it "would notice a wrong value, shape or class" do
    results = [Gpuarr::DFloat[1, 2.001], Gpuarr::DFloat[[1, 2]], Gpuarr::SFloat[1, 2], Gpuarr::DFloat[1, Float::NAN]]

    expect(results.select { agrees?(_1, ["DFloat", [2], [1, 2]]) }).to be_empty
    expect(agrees?(Gpuarr::DFloat[1], ["DFloat", [1], [Float::INFINITY]])).to be(false)
  end
end
