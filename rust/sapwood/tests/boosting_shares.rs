//! Shares of the rows on threads of their own, linked in a chain, give the fit of all the rows.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use sapwood::boosting::{Boosting, BoostingParams, Link, SHARE_STEP};
use sapwood::ndarray::{Array2, s};
use sapwood::{Control, Dataset, Error, Fit, Predict, Result};

/// One end of the connection between a share and the next.
struct End(Sender<Vec<u8>>, Mutex<Receiver<Vec<u8>>>);

impl End {
    fn send(&self, message: Vec<u8>) -> Result<()> {
        self.0.send(message).map_err(|_| Error::Cancelled)
    }

    fn receive(&self) -> Result<Vec<u8>> {
        self.1.lock().unwrap().recv().map_err(|_| Error::Cancelled)
    }
}

struct Chained {
    share: u32,
    parent: Option<End>,
    child: Option<End>,
}

impl Link for Chained {
    fn share(&self) -> u32 {
        self.share
    }

    fn collect(&self, read: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.child.iter().try_for_each(|child| read(&child.receive()?))
    }

    fn report(&self, part: &mut Vec<u8>) -> Result<()> {
        if let Some(parent) = &self.parent {
            *part = parent.send(part.clone()).and_then(|()| parent.receive())?;
        }
        self.child.iter().try_for_each(|child| child.send(part.clone()))
    }
}

/// Share `k` has `k + 1` threads.
fn fit_shares(
    params: &BoostingParams,
    x: &Array2<f64>,
    y: &[f64],
    edges: &[usize],
) -> Vec<Result<Boosting>> {
    std::thread::scope(|scope| {
        let (mut fits, mut parent) = (Vec::new(), None);
        for (share, ends) in edges.windows(2).enumerate() {
            let (down, up) = (channel(), channel());
            let child = (ends[1] < y.len()).then(|| End(down.0, Mutex::new(up.1)));
            let link = Chained {
                share: share as u32,
                parent: parent.replace(End(up.0, Mutex::new(down.1))),
                child,
            };
            let data = Dataset::regression(x.slice(s![ends[0]..ends[1], ..]), &y[ends[0]..ends[1]])
                .unwrap();
            let pool = rayon::ThreadPoolBuilder::new().num_threads(share + 1).build().unwrap();
            fits.push(scope.spawn(move || {
                pool.install(|| params.fit_share(&data, Arc::new(link), &Control::new()))
            }));
        }
        fits.into_iter().map(|fit| fit.join().unwrap()).collect()
    })
}

#[test]
fn every_share_gets_the_model_of_all_the_rows() {
    let x = Array2::from_shape_fn((24_001, 3), |(row, column)| ((row * (column + 3)) as f64).sin());
    let y: Vec<f64> = x.rows().into_iter().map(|row| row[0] * row[1] + row[2].exp()).collect();
    let params = BoostingParams::regressor().n_estimators(5).random_state(1);
    let expected = params.fit(&Dataset::regression(&x, &y).unwrap()).unwrap().predict(&x).unwrap();
    for fitted in fit_shares(&params, &x, &y, &[0, SHARE_STEP, 61 * SHARE_STEP, y.len()]) {
        assert_eq!(fitted.unwrap().predict(&x).unwrap(), expected);
    }
    for refused in fit_shares(&params, &x, &y, &[0, 1000, y.len()]) {
        assert!(refused.unwrap_err().to_string().contains("a multiple of 256 rows"));
    }
}
