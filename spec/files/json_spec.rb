# frozen_string_literal: true

require "json"

RSpec.describe "Arrays in JSON" do
  include Scripts

  it "gives the values of any array, at any depth" do
    record = Gpuarr::Struct.new { int8 :a }
    data = { view: Gpuarr::SFloat[[1, 2]].transpose, list: [Gpuarr::Bit[1, 0], Gpuarr::RObject["a", nil]],
             wide: Gpuarr::UInt64[2**64 - 1], records: record[[3]], empty: Gpuarr::Int8.zeros(2, 0) }
    text = '{"view":[[1.0],[2.0]],"list":[[1,0],["a",null]],"wide":[18446744073709551615],"records":[[3]],' \
           '"empty":[[],[]]}'
    expect([data.to_json, JSON.generate(data), JSON.pretty_generate(data).gsub(/\s/, "")]).to all eq(text)
  end

  it "follows the generator's rule for NaN" do
    expect { Gpuarr::DFloat[Float::NAN].to_json }.to raise_error(JSON::GeneratorError)
    expect(JSON.generate([Gpuarr::DFloat[Float::NAN]], allow_nan: true)).to eq "[[NaN]]"
  end

  it "gives as_json the values, through Array's own where there is one" do
    expect(output_of(<<~RUBY)).to eq "[[1, 2]]\n[:root, [[1, 2]]]\n"
      p Int8[[1, 2]].as_json(only: :root)
      class Array; def as_json(options = nil) = [options[:only], self]; end
      p Int8[[1, 2]].as_json(only: :root)
    RUBY
  end
end
