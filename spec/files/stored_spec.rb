# frozen_string_literal: true

require_relative "../support/file_helpers"
require_relative "../support/stored_data"

RSpec.describe "Files that gpuarr 0.1.0 wrote" do
  include Scripts
  include_context "with files"

  def stored(name) = File.expand_path("../fixtures/stored/#{name}", __dir__)

  def unmarshal(name) = Marshal.load(File.binread(stored(name))) # rubocop:disable Security/MarshalLoad

  def expected(*left_out)
    StoredData::ELEMENTS.except(*left_out).to_h { |name, rows| [name, [Gpuarr.const_get(name), [2, 3], rows]] }
  end

  it("include an array of each class") { expect(facts(unmarshal("classes.marshal"))).to eql(expected) }

  it "include views, swapped bytes, and arrays of no axes or no elements" do
    expect(facts(unmarshal("layouts.marshal"))).to eql(
      view: [Gpuarr::Int16, [2, 2], [[2, 5], [0, 3]]], swapped: [Gpuarr::Int16, [2], [1, 2]],
      scalar: [Gpuarr::DFloat, [], [2.5]], empty: [Gpuarr::SFloat, [2, 0], [[], []]]
    )
  end

  it "include records" do
    expect(facts(unmarshal("records.marshal"))).to eql([StoredData::Particle, [2], StoredData::RECORDS])
  end

  it "include a generator, which goes on from its place" do
    generator = unmarshal("generator.marshal")

    expect([generator.seed, generator.integers(1000, shape: 4).to_a, generator.uniform(shape: 2).to_a])
      .to eq([7, [22, 865, 951, 396], [0.16585075977469, 0.6523954573513512]])
  end

  it "include an array under Numo's name" do
    script = "p Marshal.load(File.binread(ARGV[0])).then { [_1.class, _1.to_a] }"
    output, = Open3.capture2e(*Scripts::RUBY, "-rgpuarr/numo", "-e", script, stored("numo_alias.marshal"))

    expect(output).to eq "[Numo::DFloat, [[1.5, -2.0]]]\n"
  end

  it("include a .npy") { expect(facts(Gpuarr.load(stored("array.npy")))).to eql(expected["DFloat"]) }

  { "stored.npz" => "BFloat", "deflated.npz" => "BFloat", "all.safetensors" => "DComplex" }.each do |name, absent|
    it("include #{name}") { expect(facts(Gpuarr.load(stored(name)))).to eql(expected("RObject", absent)) }
  end

  StoredData::PICTURES.each do |name, (type, pixels)|
    it "include #{name}" do
      picture = Gpuarr.load(stored(name))
      expect([picture.class, picture.to_a]).to eq([type, pixels])
    end
  end
end
