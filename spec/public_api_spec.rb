# frozen_string_literal: true

require "tmpdir"

RSpec.describe "The public methods" do
  before do
    skip "they are the same on every device" if cuda?
    require_relative "support/public_api"
  end

  let(:api) { PublicApi.new(Gpuarr, File.dirname(__dir__)) }

  it "include native and inherited ones, and no private ones" do
    names = api.entries.map(&:to_s)

    expect(names).to include("Gpuarr::Int8#<<", "Gpuarr::Bit#shape", "Gpuarr::NMath.sin", "Gpuarr.stats")
    expect(names.grep(/Native|#initialize|#hash/)).to be_empty
  end

  it("all have YARD text") { expect(api.undocumented).to be_empty, -> { api.undocumented.join(" ") } }

  it("all have an RBS signature") { expect(api.untyped).to be_empty, -> { api.untyped.join(" ") } }

  it "can be chained under RBS, whichever class a result has" do
    expect(api.typed_methods(Gpuarr::NArray).keys).to include(:+, :<, :sum, :isnan, :imag, :count_true)
  end

  it "would be caught without either" do
    Dir.mktmpdir do |root|
      %w[lib sig].each { Dir.mkdir("#{root}/#{_1}") }
      File.write("#{root}/sig/sample.rbs", "class Sample\n  def typed: () -> nil\nend\n")
      File.write("#{root}/lib/sample.rb", <<~RUBY)
        class Sample
          # Does nothing.
          def explained = nil
          def typed = nil
          define_singleton_method("unseen".dup) { nil }
        end
      RUBY
      stub_const("Sample", Class.new)
      load "#{root}/lib/sample.rb"
      sample = PublicApi.new(Sample, root)

      expect(sample.undocumented).to eq(%w[Sample#typed Sample.unseen])
      expect(sample.untyped).to eq(%w[Sample#explained Sample.unseen])
    end
  end
end
