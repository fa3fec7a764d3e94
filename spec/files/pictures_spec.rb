# frozen_string_literal: true

require_relative "../support/file_helpers"

RSpec.describe "PNG" do
  include_context "with files"

  def reloaded(array, **options) = Gpuarr.load(Gpuarr.save(folder.join("a.png"), array, **options))

  it "reads what another writer made" do
    expect(facts(Gpuarr.load(fixture("rgb.png")))).to eq(facts(Gpuarr::UInt8.new(2, 3, 3).seq))
    expect(facts(Gpuarr.load(fixture("grey16.png")))).to eq(facts(Gpuarr::UInt16.new(2, 3).seq(0, 1000)))
    expect(Gpuarr.load(fixture("palette.png"))[0, true, true].to_a).to eq([[255, 0, 0, 0], [0, 0, 255, 255]])
  end

  [Gpuarr::UInt8, Gpuarr::UInt16].product([[], [2], [3], [4]]).each do |type, channels|
    it "keeps #{type} pixels of shape #{[5, 7, *channels]}" do
      pixels = type.cast(Gpuarr::Int32.new(5, 7, *channels).seq * 467).reverse(0)

      expect(facts(reloaded(pixels))).to eq(facts(pixels))
    end
  end

  it "draws bits in black and white" do
    expect(reloaded(Gpuarr::Bit[[0, 1]]).to_a).to eq([[0, 255]])
  end

  describe "a heat map" do
    let(:coldest) { [6, 8, 30] }
    let(:middle) { [200, 62, 108] }
    let(:hottest) { [255, 250, 204] }

    it "spans the values, whatever their class and size" do
      [Gpuarr::SFloat[[-3, 1, 5]], Gpuarr::Int32[[0, 1, 2]], Gpuarr::DFloat[[-Float::MAX, 0, Float::MAX]]].each do |row|
        expect(reloaded(row).to_a).to eq([[coldest, middle, hottest]])
      end
    end

    it "grows lighter with the value" do
      colours = Gpuarr::DFloat.cast(reloaded(Gpuarr::DFloat.new(1, 64).seq))[0, true, true]

      expect(colours.dot(Gpuarr::DFloat[0.2126, 0.7152, 0.0722]).diff.min).to be > 0
    end

    it "is transparent at NaN, and takes its ends from the finite values" do
      row = Gpuarr::DFloat[[Float::NAN, -Float::INFINITY, 1, 2, 3, Float::INFINITY]]
      missing, *others = reloaded(row).to_a.first

      expect([missing.last, *others]).to eq([0, *[coldest, coldest, middle, hottest, hottest].map { [*_1, 255] }])
      expect(reloaded(row[true, 0..0])[0, 0, 3]).to eq(0)
    end

    it "gives equal values the middle colour, and leaves the array alone" do
      flat = Gpuarr::DFloat[[7, 7]].inplace!

      expect([reloaded(flat).to_a, flat.to_a, flat.inplace?]).to eq([[[middle, middle]], [[7, 7]], true])
    end

    it "takes a range" do
      expect(reloaded(Gpuarr::UInt8[[0, 20, 200]], range: 10..30).to_a).to eq([[coldest, middle, hottest]])
      [1..1, (1..), 0..Float::INFINITY, 0..(10**400), [0, 1]].each do |range|
        expect { reloaded(Gpuarr::DFloat[[1]], range:) }.to raise_error(ArgumentError, /must rise/)
      end
    end
  end
end
